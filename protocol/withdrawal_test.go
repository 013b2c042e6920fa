package protocol

import "testing"

func TestASignedHideProvesEachOfItsPathsAndNothingElse(t *testing.T) {
	hide := &Hide{Paths: map[Path]Version{"a": {campGrant.Epoch, 7}, "b/c": {campGrant.Epoch, 5}, "d": {campGrant.Epoch, 6}}}
	hide.Sign("camp", agentIdentity)
	withdrawals, err := hide.Withdrawals(campGrant)
	if err != nil || len(withdrawals) != len(hide.Paths) {
		t.Fatalf("got %+v, %v", withdrawals, err)
	}
	m := &IHave{Site: "camp", Grants: []Grant{campGrant}}
	home := KeyOf(homeIdentity)
	forgeries := map[string]func(*Withdrawal){
		"another path":      func(w *Withdrawal) { w.Path = "e" },
		"a later version":   func(w *Withdrawal) { w.Version.Counter++ },
		"a deletion":        func(w *Withdrawal) { w.Deleted = true },
		"a cancellation":    func(w *Withdrawal) { w.Cancelled = true },
		"the agent's seal":  func(w *Withdrawal) { *w = w.Sealed("camp", agentIdentity) },
		"another site's":    func(w *Withdrawal) { *w = w.Sealed("ship", homeIdentity) },
		"a misapplied seal": func(w *Withdrawal) { *w = w.Sealed("camp", homeIdentity); w.Cancelled = true },
	}
	for _, w := range withdrawals {
		if err := m.VerifyWithdrawal(w, home); err != nil {
			t.Error(err)
		}
		for name, forge := range forgeries {
			forged := w
			forge(&forged)
			if m.VerifyWithdrawal(forged, home) == nil {
				t.Errorf("%s passes for %s", name, w.Path)
			}
		}
	}
	hide.Paths["e"] = Version{campGrant.Epoch, 8}
	if _, err := hide.Withdrawals(campGrant); CodeOf(err) != CodeBadSignature {
		t.Errorf("a HIDE with a path added gets %v", err)
	}
}
