package intake

import (
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
)

func TestFaultyRulesStopAllPublishing(t *testing.T) {
	inField(t, func(f *field) {
		f.write("page", "public")
		f.start()
		f.write(folder.RulesFile, "\nprivat = ['secret']")
		f.write("secret", "private")
		f.pass(2 * rescanEvery)
		f.wantPaths("page")
		f.wantWarnings(1, "line 2")
		if _, err := New(f.config); err == nil || !strings.Contains(err.Error(), "line 2") {
			f.Errorf("a new intake: %v", err)
		}
		f.write(folder.RulesFile, "private = ['secret']")
		f.pass(settle)
		if view, _ := f.View(); view.Problem != nil || !f.file("secret").Private {
			f.Errorf("problem: %v; file: %+v", view.Problem, f.file("secret"))
		}
	})
}

func TestNothingSlipsOutWhileTheRulesAreSaved(t *testing.T) {
	inField(t, func(f *field) {
		const rules = "private = ['secret']\nignore = ['draft']"
		f.write(folder.RulesFile, rules)
		f.write("secret", "private")
		f.write("draft", "ignored")
		f.start()
		before := f.file("secret")
		f.write(folder.RulesFile, "")
		f.pass(quietRules / 2)
		f.write(folder.RulesFile, rules)
		f.pass(settle)
		if f.wantPaths("secret"); !before.Private || f.file("secret").Entry != before.Entry {
			f.Errorf("%+v became %+v", before, f.file("secret"))
		}
	})
}

func TestNewRulesApplyToWhatIsPublished(t *testing.T) {
	inField(t, func(f *field) {
		f.fill("raw", 12)
		f.write("notes", "mine")
		f.start()
		f.write(folder.RulesFile, "private = ['notes']\nignore = ['raw/']")
		f.pass(2 * settle)
		f.wantPaths("notes")
		private := f.file("notes").Private
		f.write(folder.RulesFile, "private = []")
		f.pass(settle)
		if f.wantCounts(13, 0); !private || f.file("notes").Private {
			f.Errorf("private with the rule: %v; without it: %v", private, f.file("notes").Private)
		}
	})
}

func TestFilesPastTheSitesLimitAreSkippedAndTheRestGoOn(t *testing.T) {
	inField(t, func(f *field) {
		f.fill("a", 5)
		f.start(func(in *Intake) { in.mostFiles = 3 })
		kept := f.files()[0].Path
		f.write(string(kept), "changed")
		f.pass(settle)
		f.wantContent(kept, "changed")
		f.wantCounts(3, 0)
		if view, _ := f.View(); len(view.Skipped) != 2 || view.Skipped[0].Cause.Error() != "a site has at most 3 files" {
			t.Errorf("skipped: %v", view.Skipped)
		}
	})
}
