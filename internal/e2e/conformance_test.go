package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

var allOnCluster = flag.Bool("cluster", false, "make the home of every test that can have one a node of a cluster")

// conformance is what both back ends must pass. Each of these runs by itself on the embedded one.
var conformance = []func(*testing.T){
	TestRealTreeComesBackByteForByte, TestChangesFollowWhilePublishing, TestAwkwardNamesTravelAndHiddenOnesStay, TestTwoSitesShareAHome,
	TestConversationWithSuspendCrashAndRepeats, TestHomeRefusesEntriesSignedForAnotherSite, TestBytesWithTheWrongDigestAreNeverServed,
	TestHomeSaysWaitBeyondItsCeilings, TestHomeReportsReadsAndUpdatesAcrossItsRestart, TestReaderWaitsForAFileThatHomeAsksFor, TestASiteHasOneWriter,
	TestCopiesAreCheckedAndStayWithinASite, TestAFileThatArrivesWrongIsNeverReadAsComplete,
	TestRangesAndConditionalRequests, TestListingsAndIndexPages, TestFreshnessSaysWhatHomeKnows, TestTheRootPageListsOnlySitesThatAsk,
	TestPrivateFilesAreSeenOnlyThroughTheirLinks, TestFileThatBecomesPrivateGoesAheadOfTheQueue,
	TestQuotaRefusesAtStartAndGivesUpOldVersionsFirst, TestTakedownAndRevocationReachOpenSessions, TestBadInvites,
	TestCheckFindsDamageAndHasItSentAgain, TestFetchBringsASiteToANewLaptop, TestFilesOfAnEarlierDeviceStayUntilTheyAreDisowned,
	TestPublisherRestoresReplacedAndDeletedVersions, TestRandomKills, TestAReporterGoesLiveFromAPhone,
	TestDamageThatFetchMeetsIsSentAgain, TestReadersGetAFileWithoutItsPositionOrItsDigest, TestAnOutdatedFileIsStaleWhereverItIsShown,
	TestDamageToAKeptFileIsNamedUntilItIsPutBack,
}

func TestConformanceOfACluster(t *testing.T) {
	t.Parallel()
	for _, test := range conformance {
		_, name, _ := strings.Cut(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name(), ".Test")
		t.Run(name, test)
	}
}

func onCluster(t testing.TB) bool {
	return *allOnCluster || strings.HasPrefix(t.Name(), "TestConformanceOfACluster/")
}

// startHome starts one on the back end that the test is for.
func startHome(t testing.TB, flags ...string) *rig.Home {
	t.Helper()
	if onCluster(t) {
		return rig.NewCluster(t).StartNode(flags...)
	}
	return rig.StartHome(t, flags...)
}

// piece is stored content. replace takes nil to remove it.
type piece struct {
	size    int64
	replace func([]byte)
}

func piecesOf(t testing.TB, home *rig.Home) (all []piece) {
	if c := home.Cluster; c != nil {
		for name, size := range c.Store.Objects(t, c.Prefix) {
			all = append(all, piece{size, func(data []byte) { must(0, c.Store.Put(name, data)) }})
		}
	}
	for _, name := range must(filepath.Glob(filepath.Join(home.Data, "pieces", "*", "*", "*"))) {
		all = append(all, piece{must(os.Stat(name)).Size(), func(data []byte) {
			if must(0, os.Remove(name)); data != nil {
				must(0, os.WriteFile(name, data, 0o600))
			}
		}})
	}
	return all
}
