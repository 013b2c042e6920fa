package position

import (
	"strings"
	"testing"
)

// dumpCommands print the metadata of the photo p.jpg or the video v.mp4.
var dumpCommands = []string{
	"exiftool p.jpg", "exiftool -n -G1 p.jpg v.mp4", "exiftool -g -S p.jpg", "exiftool -t p.jpg", "exiftool -lang de p.jpg",
	"exiftool -j p.jpg", "exiftool -j -n -G p.jpg", "exiftool -j -n -l v.mp4", "exiftool -X p.jpg", "exiftool -X -n -l p.jpg",
	"exiftool -csv p.jpg", "exiftool -csv -n -G p.jpg v.mp4", "exiftool -args -n p.jpg", "exiftool -h -n p.jpg", "exiftool -v p.jpg",
	"exiftool -a -gps:all p.jpg", "identify -verbose p.jpg", "identify -format %[EXIF:*] p.jpg", "convert p.jpg json:",
	"ffprobe v.mp4", "ffprobe -v error -show_frames p.jpg", "ffmpeg -v error -i v.mp4 -f ffmetadata -",
	"ffprobe -v error -show_format v.mp4", "ffprobe -v error -show_format -of json v.mp4", "ffprobe -v error -show_streams -show_format -of json v.mp4",
	"ffprobe -v error -show_format -of xml v.mp4", "ffprobe -v error -show_format -of flat v.mp4", "ffprobe -v error -show_format -of ini v.mp4",
	"ffprobe -v error -show_format -of csv v.mp4", "ffprobe -v error -show_streams -show_format -of compact v.mp4",
}

// newStudio returns a workshop with p.jpg and v.mp4.
func newStudio(t *testing.T, located bool) workshop {
	w := newWorkshop(t)
	w.write("p.jpg", []byte(plainJPEG()))
	w.run("ffmpeg -v error -f lavfi -i testsrc=d=0.2:s=64x48 -c:v mpeg4 v.mp4")
	if located {
		w.run("exiftool -GPSLatitude=12.3456 -GPSLatitudeRef=N -GPSLongitude=45.6789 -GPSLongitudeRef=W p.jpg")
		w.run("exiftool -UserData:GPSCoordinates=12.3456,-45.6789 v.mp4")
	} else {
		w.run("exiftool -GPSLatitude=0 -GPSLatitudeRef=N -GPSLongitude=0 -GPSLongitudeRef=E p.jpg")
	}
	return w
}

func TestADumpOfMetadataIsWithheldOnlyWithAPosition(t *testing.T) {
	located := newStudio(t, true)
	unlocated := newStudio(t, false)
	for _, command := range dumpCommands {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			dump := workshop{t, located.dir}.run(command)
			// Windows PowerShell redirects output as UTF-16.
			for _, file := range []string{dump, wide("\ufeff"+strings.ReplaceAll(dump, "\n", "\r\n"), true)} {
				if report := find(t, "dump", []byte(file)); report.Withheld != inDump {
					t.Errorf("the report is %+v for %.300q", report, file)
				}
			}
			wantUntouched(t, "p.jpg.json", []byte(workshop{t, unlocated.dir}.run(command)))
		})
	}
}

func TestOtherDumpsAreWithheld(t *testing.T) {
	for name, file := range map[string]string{
		"mediainfo.txt":  "General\nComplete name     : v.mp4\nRecorded location : 12.3456°N 45.6789°W\n",
		"mediainfo.json": `{"creatingLibrary": {"name": "MediaInfoLib"}, "media": {"track": [{"extra": {"xyz": "+12.3456-045.6789/"}}]}}`,
		"mediainfo.xml":  `<?xml version="1.0"?>` + "\n<MediaInfo>\n<Recorded_Location>+12.3456-045.6789/</Recorded_Location>",
		"mediainfo.html": `<html><table style="border:1px solid Navy"><tr><td><h2>General</h2><td>+12.3456-045.6789/</td>`,
		"sorted.jpg.yml": "Aperture: 2.8\nGPSLatitude: 12.3456\n",
		"long.json":      `[{"SourceFile": "a.jpg"},` + strings.Repeat(`{"GPSVersionID": "2.3.0.0"},`, 9000) + `{"GPSLatitude": -0.5}]`,
	} {
		if report := find(t, name, []byte(file)); report.Withheld != inDump {
			t.Errorf("%s: the report is %+v", name, report)
		}
	}
}

func TestAPersonsOwnPlacesAreNoDump(t *testing.T) {
	for name, file := range map[string]string{
		"wells.csv":     "Name,GPSLatitude,GPSLongitude\nWell,12.3456,45.6789\n",
		"sources.csv":   "SourceFile,Latitude,Longitude\nwells.shp,12.3456,45.6789\n",
		"map.png.json":  `{"type": "Feature", "geometry": {"type": "Point", "coordinates": [45.6789, 12.3456]}}`,
		"streams.json":  `{"streams": [{"name": "Brook", "location": "+12.3456-045.6789/"}]}`,
		"camp.jpg.txt":  "Our camp. The GPS position: 12.3456, 45.6789, or 12 deg 20' 44.16\" N.\n",
		"notes.md":      "# Notes\n\nExifTool Version Number : 12.57 prints\nGPS Latitude : 12 deg 20' 44.16\" N\n",
		"general.txt":   "General\nWe met at the location +12.3456-045.6789/\n",
		"waypoints.txt": "GPS Position: 12.3456, 45.6789\n",
	} {
		wantUntouched(t, name, []byte(file))
	}
}

func TestExifToolsOwnSidecarLosesItsPosition(t *testing.T) {
	located := newStudio(t, true)
	for _, name := range []string{"p.jpg", "v.mp4"} {
		located.run("exiftool -o", name+".mie", name)
		located.wantGone(name + ".mie")
	}
	located.run("exiftool -z -o packed.mie p.jpg")
	if !find(t, "packed.mie", located.read("packed.mie")).Located() {
		t.Error("the compressed file passes")
	}
	unlocated := newStudio(t, false)
	unlocated.run("exiftool -o p.mie p.jpg")
	wantUntouched(t, "p.mie", unlocated.read("p.mie"))
}
