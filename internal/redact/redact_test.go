package redact

import (
	"fmt"
	"strings"
	"testing"
)

func TestOnlyTheSchemeAndTheHostOfAnAddressAreShown(t *testing.T) {
	for address, want := range map[string]string{
		"http://cam/flv?user=admin&password=Hunter2":           "http://cam/***",
		"http://cam/flv?password=a@Hunter2":                    "http://***",
		"rtsp://cam:554/user=admin_password=Hunter2_channel=1": "rtsp://cam:554/***",
		"rtmp://[::1]/live/Hunter2":                            "rtmp://[::1]/***",
		"srt://cam:9000?passphrase=Hunter2&streamid=#!::r=x":   "srt://cam:9000/***",
		"rtsp://admin:Hunter2@cam":                             "rtsp://***@cam",
		"rtsp://admin:a@Hunter2@cam/":                          "rtsp://***@cam/",
		"rtsp://admin:12#Hunter2@cam/main":                     "rtsp://***",
		"rtsp://admin:a@Hunter2/b@cam/main":                    "rtsp://***",
		"rtsp://admin:Hunter2?@cam/main":                       "rtsp://***",
		`rtsp://admin:%zz" Hunter2@cam/main`:                   "rtsp://***@cam/***",
		"rtsp://admin:Hunter2":                                 "rtsp://***",
		"rtsp:/admin:Hunter2@cam":                              "rtsp:/***@cam",
		"admin:Hunter2@cam/main":                               "***@cam/***",
		"cam/flv?pwd=Hunter2":                                  "cam/***",
		"rtsp://cam:554":                                       "rtsp://cam:554",
		"/home/me/clip@2x.mp4":                                 "/home/me/clip@2x.mp4",
		`C:\clips\gate.mp4`:                                    `C:\clips\gate.mp4`,
	} {
		if got := Address(address); got != want {
			t.Errorf("%s is shown as %s, want %s", address, got, want)
		}
		message := fmt.Sprintf("cannot open %s or %q", address, address)
		for _, got := range []string{Text(message, address), Usage(message, []string{"--input=" + address})} {
			if strings.Contains(got, "Hunter2") || !strings.Contains(got, want) {
				t.Errorf("a message about %s reads: %s", address, got)
			}
		}
	}
}

func TestPartsOfASecretAreMaskedInAMessage(t *testing.T) {
	got := Text("Unknown key Hunter2 at cam, sent to 'http://other/a?token=Second'.", "rtmp://cam/live/Hunter%32")
	if want := "Unknown key *** at cam, sent to 'http://other/***'."; got != want {
		t.Errorf("got %s", got)
	}
	got = Usage("unexpected argument Hunter2@cam/main", []string{"live", "--input", "rtsp://admin:my", "Hunter2@cam/main"})
	if want := "unexpected argument ***"; got != want {
		t.Errorf("got %s", got)
	}
}
