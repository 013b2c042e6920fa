package intake

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
)

func TestEveryCopyWithAFifthOfItsRowsEditedIsHeld(t *testing.T) {
	const tables = 40
	table := func(number int) (rows string) {
		for row := range 40 {
			rows += fmt.Sprintf("table %d,person %d,ok\n", number, row)
		}
		return rows
	}
	inField(t, func(f *field) {
		f.write(folder.RulesFile, notesArePrivate)
		for i := range tables {
			f.write(fmt.Sprintf("notes/%d.csv", i), table(i))
		}
		f.start()
		f.wantPublic(0)
		for i := range tables {
			f.write(fmt.Sprintf("edited-%d.csv", i), strings.Replace(table(i), ",ok", ",call", 8))
		}
		f.wantPublic(tables)
	})
}

func TestALetterheadIsConfirmedOnlyOnce(t *testing.T) {
	report := func(day int) string {
		return fmt.Sprintf("Report of day %d\nRelief Team North\nHarbour Road 1\nRadio channel 16\nOpen all week\nPlease pass this on\nAsk at the gate\nWe gave out %d00 litres\n", day, day)
	}
	inField(t, func(f *field) {
		f.write(folder.RulesFile, notesArePrivate)
		f.write("notes/day1.txt", report(1))
		f.start()
		f.wantPublic(0)
		f.write("day2.txt", report(2))
		f.wantPublic(1)
		f.confirm("day2.txt")
		f.write("day3.txt", report(3))
		f.wantPublic(0, "day2.txt", "day3.txt")
	})
}
