package preview

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"io"
	"math"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/fieldcast/fieldcast/internal/mutate"
	"github.com/fieldcast/fieldcast/internal/rig"
)

// piped runs a command whose arguments have no spaces.
func piped(t testing.TB, input []byte, command string) []byte {
	t.Helper()
	words := strings.Fields(command)
	process := exec.Command(rig.Need(t, words[0]), words[1:]...)
	process.Stdin = bytes.NewReader(input)
	output, err := process.Output()
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return output
}

const landscape = "convert -seed 1 -size 403x301 plasma:orange-blue -depth 8 "

func sectionOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// meanDifference is in levels of 255.
func meanDifference(a, b *image.RGBA) float64 {
	var sum float64
	for i := range a.Pix {
		sum += math.Abs(float64(a.Pix[i]) - float64(b.Pix[i]))
	}
	return sum / float64(len(a.Pix))
}

func TestJPEGsDecodeAsTheStandardLibraryDecodesThem(t *testing.T) {
	source := piped(t, nil, landscape+"ppm:-")
	for _, command := range []string{
		"cjpeg", "cjpeg -sample 1x1 -optimize -quality 98", "cjpeg -sample 2x1 -restart 3B", "cjpeg -sample 4x1", "cjpeg -quality 3",
		"cjpeg -grayscale -sample 2x2", "cjpeg -rgb", "cjpeg -progressive", "cjpeg -progressive -sample 1x1 -quality 98 -restart 2",
		"cjpeg -progressive -grayscale", "convert - -colorspace CMYK jpg:-", "convert - -colorspace CMYK -interlace JPEG jpg:-",
	} {
		data := piped(t, source, command)
		whole, err := jpeg.Decode(bytes.NewReader(data))
		if err != nil {
			t.Fatal(command, err)
		}
		// At full size only rounding differs. At a fraction, so does the filter.
		for side, tolerance := range map[int]float64{403: 0.5, 300: 4, 150: 4, 100: 4, 50: 5} {
			p, err := planFor(sectionOf(data), side)
			if err != nil {
				t.Fatal(command, err)
			}
			picture, err := p.decode()
			if err != nil {
				t.Fatal(command, err)
			}
			size := fitted(p.size, side)
			if difference := meanDifference(shrink(picture, size), shrink(rowsOf(whole), size)); difference > tolerance {
				t.Errorf("%s, at %d pixels: it differs by %.2f", command, side, difference)
			}
		}
	}
}

// flatJPEG returns a grey progressive JPEG without subsampling. Each scan codes one bit for each block.
func flatJPEG(width, height, components, scans int) []byte {
	frame := []byte{0xff, markerProgressive, 0, byte(8 + 3*components), 8, byte(height >> 8), byte(height), byte(width >> 8), byte(width), byte(components)}
	scan := []byte{0xff, markerStartOfScan, 0, byte(6 + 2*components), byte(components)}
	for id := range byte(components) {
		frame = append(frame, id, 0x11, 0)
		scan = append(scan, id, 0)
	}
	scan = append(scan, make([]byte, 3+divideUp(divideUp(width, 8)*divideUp(height, 8)*components, 8))...)
	return slices.Concat([]byte("\xff\xd8\xff\xdb\x00\x43\x00"), bytes.Repeat([]byte{1}, 64), frame,
		[]byte("\xff\xc4\x00\x14\x00\x01"), make([]byte, 16), bytes.Repeat(scan, scans), []byte("\xff\xd9"))
}

// allocated counts garbage too, so it does not depend on when the collector runs.
func allocated(work func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

func TestTheLargestProgressiveJPEGsGetACopyWithinTheBudget(t *testing.T) {
	for _, data := range [][]byte{flatJPEG(6000, 4000, 3, 1), flatJPEG(8000, 8000, 3, 1), flatJPEG(6399, 6399, 4, 1)} {
		var err error
		taken := allocated(func() { _, err = Copy(bytes.NewReader(data), int64(len(data))) })
		if err != nil || taken > 128<<20 {
			t.Errorf("it takes %d MB: %v", taken/1e6, err)
		}
	}
}

func TestNoDecoderTakesMoreThanItsPlanSays(t *testing.T) {
	const large = "convert -size 1200x900 gradient:orange-blue "
	for _, options := range []string{
		"-interlace JPEG -sampling-factor 1x1 jpg:-", "-colorspace CMYK jpg:-", "png24:-", "png48:-", "-interlace PNG png64:-", "png8:-",
		"-colorspace Gray png:-", "-colorspace Gray -depth 8 -threshold 50% -transparent black png:-",
		"-interlace GIF gif:-", "webp:-", "-colors 12 -define webp:lossless=true webp:-", "-alpha set -channel A -evaluate set 50% webp:-",
	} {
		data := piped(t, nil, large+options)
		p, err := planFor(sectionOf(data), previewSide)
		if err != nil {
			t.Fatal(options, err)
		}
		if taken := allocated(func() { _, err = Make(bytes.NewReader(data), int64(len(data))) }); err != nil || taken > p.bytes {
			t.Errorf("%s: it takes %d bytes, and was to take %d: %v", options, taken, p.bytes, err)
		}
	}
}

func pngHeader(width, height uint32, depth, colorType, interlace byte) []byte {
	chunk := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("IHDR"), width), height)
	chunk = append(chunk, depth, colorType, 0, 0, interlace)
	chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk))
	return slices.Concat([]byte("\x89PNG\r\n\x1a\n\x00\x00\x00\x0d"), chunk, []byte("\x00\x00\x00\x00IDAT"))
}

func TestWhatWouldNotFitIsRefusedAndReported(t *testing.T) {
	for name, data := range map[string][]byte{
		"16 bits":    pngHeader(5000, 5000, 16, 6, 0),
		"interlaced": pngHeader(5000, 5000, 8, 6, 1),
		"one row":    pngHeader(25e6, 1, 8, 6, 0),
	} {
		_, err := Make(bytes.NewReader(data), int64(len(data)))
		if err == nil || !strings.Contains(err.Error(), "memory") || Convertible("a.png", bytes.NewReader(data), int64(len(data))) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, data := range [][]byte{pngHeader(5000, 5000, 8, 6, 0), pngHeader(5000, 5000, 16, 0, 1), flatJPEG(8000, 8000, 4, 1)} {
		if !Convertible("a.png", bytes.NewReader(data), int64(len(data))) {
			t.Errorf("%.30q is refused", data)
		}
	}
}

func TestEndlessScansAreRefused(t *testing.T) {
	data := flatJPEG(64, 64, 3, maxScans+1)
	if _, err := Make(bytes.NewReader(data), int64(len(data))); err == nil || !strings.Contains(err.Error(), "scans") {
		t.Error(err)
	}
}

func TestDecodersWaitForEachOthersMemory(t *testing.T) {
	data := flatJPEG(64, 64, 3, 1)
	synctest.Test(t, func(t *testing.T) {
		done := make(chan error, 1)
		withinBudget(budgetBytes, func() {
			go func() {
				_, err := Make(bytes.NewReader(data), int64(len(data)))
				done <- err
			}()
			synctest.Wait()
			if len(done) > 0 {
				t.Error("it has decoded while the budget was spent")
			}
		})
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

// failingSource fails every read that reaches beyond an offset.
type failingSource struct {
	data  []byte
	limit int64
}

var errSource = errors.New("the disk has failed")

func (f failingSource) ReadAt(p []byte, at int64) (int, error) {
	if at+int64(len(p)) > f.limit {
		return 0, errSource
	}
	return bytes.NewReader(f.data).ReadAt(p, at)
}

func TestAFailedReadIsNotTakenForADamagedPicture(t *testing.T) {
	data := flatJPEG(4000, 4000, 3, 1)
	for _, limit := range []int64{0, 100, bufferBytes} {
		if _, err := Make(failingSource{data, limit}, int64(len(data))); !errors.Is(err, errSource) {
			t.Errorf("after %d bytes: %v", limit, err)
		}
	}
}

func FuzzMake(f *testing.F) {
	tiny := piped(f, nil, "convert -seed 1 -size 24x17 plasma: -depth 8 ppm:-")
	var animation bytes.Buffer
	if err := gif.Encode(&animation, image.NewPaletted(image.Rect(0, 0, 9, 9), color.Palette{color.Black}), nil); err != nil {
		f.Fatal(err)
	}
	mutate.Fuzz(f, func(t *testing.T, data []byte) {
		small, err := Make(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		if config, err := jpeg.DecodeConfig(bytes.NewReader(small)); err != nil || max(config.Width, config.Height) > previewSide {
			t.Errorf("the preview is %+v: %v", config, err)
		}
	}, string(piped(f, tiny, "cjpeg -optimize -restart 1")), string(piped(f, tiny, "cjpeg -progressive")), animation.String())
}
