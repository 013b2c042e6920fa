package files

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/fieldcast/fieldcast/internal/bench/report"
)

// checkDisk refuses unless there is room for a file, home's copy, and one in transit.
func checkDisk(ctx context.Context, size int64) error {
	out, err := exec.CommandContext(ctx, "df", "--block-size=1", "--output=avail", os.TempDir()).Output()
	var title string
	var free int64
	if err == nil {
		_, err = fmt.Sscan(string(out), &title, &free)
	}
	if err != nil {
		return fmt.Errorf("cannot learn from df how much is free in %s: %w", os.TempDir(), err)
	}
	if free/3 < size {
		return fmt.Errorf("the scenario %s needs three times %s free in %s, which has %s: lower --large-mb, or set TMPDIR",
			scaleName, report.Bytes(size), os.TempDir(), report.Bytes(free))
	}
	return nil
}
