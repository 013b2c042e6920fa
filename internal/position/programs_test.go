package position

import (
	"bytes"
	"image/png"
	"strings"
	"testing"
)

const (
	tagEXIF = "exiftool -q -m -overwrite_original -GPSLatitude=12.3456 -GPSLatitudeRef=N -GPSLongitude=45.6789 -GPSLongitudeRef=E -GPSAltitude=321 "
	tagXMPs = "exiftool -q -m -overwrite_original -XMP:GPSLatitude=12.3456 -XMP:GPSLongitude=45.6789 -XMP-drone-dji:GPSLongtitude=45.6789 "
	keep    = "-Orientation#=6 -XMP:Title=" + kept
)

func TestPicturesLoseTheirPositionAndNothingElse(t *testing.T) {
	for name, command := range map[string]string{
		"a.jpg":           "convert in.jpg a.jpg",
		"progressive.jpg": "convert in.jpg -interlace JPEG progressive.jpg",
		"a.png":           "convert in.jpg a.png",
		"a.webp":          "convert in.jpg a.webp",
		"a.tif":           "convert in.jpg -define tiff:endian=msb a.tif",
		"a.psd":           "convert in.jpg a.psd",
		"a.jp2":           "convert in.jpg a.jp2",
		"a.heic":          "heif-enc in.jpg -o a.heic",
		"a.avif":          "heif-enc -A in.jpg -o a.avif",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			w.write("in.jpg", []byte(plainJPEG()))
			w.run(command)
			w.run("exiftool -q -m -overwrite_original -InteropVersion=0100 -GPSVersionID=2.3.0.0 "+keep, name)
			wantUntouched(t, name, w.read(name))
			w.run(tagEXIF+"-XMP:GPSLatitude=12.3456 -XMP:GPSLongitude=45.6789", name)
			clean, tags := w.wantGone(name)
			if !strings.Contains(tags, "Orientation: 6") || !strings.Contains(tags, kept) || strings.Contains(tags, "GPSAltitude") {
				t.Errorf("it has the tags\n%s", tags)
			}
			if sums := strings.Fields(w.run(`identify -quiet -format %#\n`, name+"[0]", clean+"[0]")); len(sums) != 2 || sums[0] != sums[1] {
				t.Errorf("the pixels differ: %s", sums)
			}
		})
	}
}

func TestConvertersCarryAPositionAlong(t *testing.T) {
	for name, command := range map[string]string{
		"profiles.png":   "convert in.jpg profiles.png",
		"a.webp":         "cwebp -quiet -metadata all in.jpg -o a.webp",
		"a.heic":         "heif-enc in.jpg -o a.heic",
		"big.tif":        "convert in.jpg TIFF64:big.tif",
		"a.gif":          "convert in.jpg -strip a.gif\n" + tagXMPs + "a.gif",
		"compressed.png": "convert in.jpg -strip compressed.png\n" + tagXMPs + "-z compressed.png",
		"a.xmp":          "exiftool -q in.jpg -o a.xmp",
		"short.xmp":      "exiftool -q -api Compact=Shorthand -tagsFromFile in.jpg short.xmp",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			w.write("in.jpg", []byte(plainJPEG()))
			w.run(tagEXIF + "-XMP:GPSLatitude=12.3456 " + keep + " in.jpg")
			for line := range strings.Lines(command) {
				w.run(line)
			}
			clean, _ := w.wantGone(name)
			if warnings := w.run("exiftool -a -warning -error", clean); warnings != w.run("exiftool -a -warning -error", name) {
				t.Errorf("exiftool warns: %s", warnings)
			}
			if strings.HasSuffix(name, ".png") {
				// This decoder checks every chunk's checksum.
				if _, err := png.Decode(bytes.NewReader(w.read(clean))); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

const (
	video = "ffmpeg -v error -f lavfi -i testsrc=d=0.2:s=176x144 -metadata title=" + kept + " "
	sound = "ffmpeg -v error -f lavfi -i sine=d=0.2 -metadata title=" + kept + " "
)

func TestWhatFFmpegLocatesIsCleaned(t *testing.T) {
	for name, command := range map[string]string{
		"a.mp4": video, "a.mov": video, "a.3gp": video, "a.mkv": video, "a.webm": video, "a.flv": video, "a.wmv": video, "a.ogv": video,
		"keys.mp4":      video + "-movflags use_metadata_tags+faststart",
		"fragments.mp4": video + "-movflags frag_keyframe+empty_moov",
		"live.webm":     video + "-live 1",
		"a.m4a":         sound, "a.opus": sound, "a.mp3": sound, "a.flac": sound, "a.caf": sound,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			w.run(command, "plain-"+name)
			wantUntouched(t, name, w.read("plain-"+name))
			w.run(command, "-metadata", "location=+12.34+045.67/", name)
			const probe = "ffprobe -v error -show_entries format_tags:stream_tags"
			before := w.run(probe, name)
			if !strings.Contains(before, "+12.3") {
				t.Fatalf("ffprobe finds no position in the input:\n%s", before)
			}
			w.write("clean-"+name, cleaned(t, name, w.read(name)))
			tags := w.run(probe, "clean-"+name)
			if strings.Contains(tags, "12.3") || strings.Contains(tags, "45.6") || strings.Count(tags, kept) != strings.Count(before, kept) {
				t.Errorf("ffprobe finds\n%s", tags)
			}
			w.wantSameFrames(name, "clean-"+name)
		})
	}
}

func TestWhatExifToolWritesIntoAVideoIsCleaned(t *testing.T) {
	w := newWorkshop(t)
	w.run(video + "a.mov")
	w.run(tagXMPs + "-Keys:GPSCoordinates=12.34,45.67 -ItemList:GPSCoordinates=12.34,45.67 -UserData:GPSCoordinates=12.34,45.67 -Keys:Make=Apple a.mov")
	clean, tags := w.wantGone("a.mov")
	if !strings.Contains(tags, "Make: Apple") {
		t.Errorf("it has the tags\n%s", tags)
	}
	w.wantSameFrames("a.mov", clean)
}

const droneSubtitles = "1\n00:00:00,000 --> 00:00:00,100\n" + kept + " [iso : 100] [latitude: 12.345678] [longtitude: 45.678901]\n\n" +
	"2\n00:00:00,100 --> 00:00:00,200\nF/2.8, GPS (45.6789, 12.3456, 19), D 24.26m\n\n"

func TestSubtitlesOfADroneAreCleanedInEveryContainer(t *testing.T) {
	for name, options := range map[string]string{
		"a.mp4":         "-c:s mov_text",
		"fragments.mp4": "-c:s mov_text -movflags frag_every_frame+empty_moov",
		"relative.mp4":  "-c:s mov_text -movflags frag_keyframe+empty_moov+default_base_moof",
		"a.mkv":         "-c:s srt",
		"a.webm":        "-c:s webvtt -live 1",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			w.write("in.srt", []byte(droneSubtitles))
			w.run("ffmpeg -v error -f lavfi -i testsrc=d=0.2:s=64x48 -i in.srt "+options, name)
			w.write("clean-"+name, cleaned(t, name, w.read(name)))
			text := w.run("ffmpeg -v error -i clean-" + name + " -f srt -")
			if strings.Contains(text, "12.34") || strings.Contains(text, "45.67") || !strings.Contains(text, kept) {
				t.Errorf("the subtitles are\n%s", text)
			}
			w.wantSameFrames(name, "clean-"+name)
		})
	}
}

func TestFramesWithEXIFAreCleanedInEveryContainer(t *testing.T) {
	for _, name := range []string{"a.avi", "a.mov", "a.mp4", "a.mkv"} {
		t.Run(name, func(t *testing.T) {
			w := newWorkshop(t)
			w.write("in.jpg", []byte(locatedJPEG))
			w.run("ffmpeg -v error -loop 1 -i in.jpg -frames 3 -c copy", name)
			wantErased(t, name, string(w.read(name)), latitude)
		})
	}
}

func TestStreamsWithoutAPositionStayAsTheyAre(t *testing.T) {
	w := newWorkshop(t)
	for _, name := range []string{"a.ts", "a.m2ts", "a.avi", "a.nut"} {
		w.run(video, name)
		wantUntouched(t, name, w.read(name))
	}
}
