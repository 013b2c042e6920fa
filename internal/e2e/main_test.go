package e2e

import (
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
