package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/kardianos/service"
)

const (
	serviceName = "fieldcast-agent"
	// These are the library's names for two service managers.
	systemd, launchd = "linux-systemd", "darwin-launchd"
)

// systemdUnit replaces the library's, which waits two minutes before a restart.
const systemdUnit = `[Unit]
Description={{Description}}
ConditionFileIsExecutable={{Path | cmdEscape}}
StartLimitIntervalSec=0

[Service]
ExecStart={{Path | cmdEscape}}{{range Arguments}} {{. | cmd}}{{end}}
{{if UserName}}User={{UserName}}
{{end}}Restart=always
RestartSec=5
EnvironmentFile=-/etc/sysconfig/{{Name}}

[Install]
WantedBy=multi-user.target
`

func serviceConfig() *service.Config {
	return &service.Config{Name: serviceName, DisplayName: "Fieldcast agent", Description: "Publishes a folder and live streams with Fieldcast",
		Option: service.KeyValue{"SystemdScript": systemdUnit, "RunAtLoad": true, "KeepAlive": true, "OnFailure": "restart", "OnFailureDelayDuration": "10s"}}
}

// adapt fits the configuration of a service to its manager.
func adapt(config *service.Config, platform, stateDir string) {
	// A service's PATH is too short to find the ffmpeg of Homebrew or winget.
	if ffmpeg, missing := exec.LookPath("ffmpeg"); missing == nil && runtime.GOOS != "linux" {
		config.EnvVars = map[string]string{"PATH": filepath.Dir(ffmpeg) + string(os.PathListSeparator) + os.Getenv("PATH")}
	}
	switch platform {
	case systemd:
		for i, argument := range config.Arguments {
			config.Arguments[i] = strings.NewReplacer("%", "%%", "$", "$$", `\`, `\\`).Replace(argument)
		}
	case launchd:
		// The default is /var/log, where the service's user cannot write.
		config.Option["LogDirectory"] = stateDir
	}
}

// absoluteRules returns the flags of publish with the full path after --rules. A service has another working directory.
func absoluteRules(flags []string) (absolute []string, err error) {
	const flag = "--rules"
	for i, argument := range flags {
		if file, joined := strings.CutPrefix(argument, flag+"="); joined {
			argument, err = filepath.Abs(file)
			argument = flag + "=" + argument
		} else if i > 0 && flags[i-1] == flag {
			argument, err = filepath.Abs(argument)
		}
		if err != nil {
			return nil, err
		}
		absolute = append(absolute, argument)
	}
	return absolute, nil
}
