package main

import "github.com/fieldcast/fieldcast/internal/cli"

func (joinCommand) Help() string {
	return cli.Examples("mobile-agent join fieldcast1-rkeohx...", "mobile-agent join < invite.txt")
}

func (publishCommand) Help() string {
	return cli.Examples("mobile-agent publish ~/reports --dry-run              # what would become public",
		"mobile-agent publish ~/reports --budget 500MB/day", "mobile-agent publish ~/reports --once --timeout 10m   # for scripts")
}

func (liveCommand) Help() string {
	return cli.Examples("mobile-agent live gate --input camera", "mobile-agent live mast --input rtsp://192.168.1.20/main --bitrate 400kbit/s")
}

func (feedCommand) Help() string { return cli.Examples("tail -F wind.log | mobile-agent feed wind") }

func (shareCommand) Help() string {
	return cli.Examples("mobile-agent share notes/report.pdf --expires 2d", "mobile-agent share --live gate", "mobile-agent share --revoke all",
		"mobile-agent share photos --upload --limit 2GB   # phones on this Wi-Fi add files")
}

func (fetchCommand) Help() string { return cli.Examples("mobile-agent fetch ~/reports") }

func (historyCommand) Help() string { return cli.Examples("mobile-agent history photos") }

func (restoreCommand) Help() string {
	return cli.Examples("mobile-agent restore report.pdf", "mobile-agent restore photos --to ~/rescued")
}

func (statusCommand) Help() string {
	return cli.Examples("mobile-agent status --queue", "mobile-agent status --json | jq .pending.files")
}

func (doctorCommand) Help() string { return cli.Examples("mobile-agent doctor") }

func (confirmCommand) Help() string {
	return cli.Examples("mobile-agent confirm                # all that `status` lists as held", "mobile-agent confirm 'notes 2026'")
}

func (removeCommand) Help() string { return cli.Examples("mobile-agent remove logs/2025") }

func (installCommand) Help() string {
	return cli.Examples("sudo mobile-agent service install ~/site", "sudo mobile-agent service install ~/site -- --budget 50MB/day --lan :7071")
}
