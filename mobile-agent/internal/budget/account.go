package budget

// scarceDay is the budget for a day below which the fixed costs of live count.
const scarceDay = 500_000_000

// Account is a way to spend on one class of traffic.
type Account struct {
	ledger *Ledger
	class  Class
}

// Account returns that of a class.
func (l *Ledger) Account(class Class) Account { return Account{l, class} }

// Video returns the account of the media of streams.
func (l *Ledger) Video() Account { return l.Account(Video) }

// Feeds returns the account of feeds, and of the sessions with neighbors.
func (l *Ledger) Feeds() Account { return l.Account(Feeds) }

// Closed returns a *Hold if nothing more may be spent for now, and otherwise nil.
func (a Account) Closed() error {
	if hold := a.ledger.Standing().Hold(a.class); hold != nil {
		return hold
	}
	return nil
}

// Scarce reports whether the budget is too small to pay for measuring more than one neighbor.
func (a Account) Scarce() bool {
	s := a.ledger.Standing()
	days, _ := s.days()
	return s.Budget.Bytes > 0 && s.Budget.Bytes/days < scarceDay
}

// Charge counts bytes on the wire.
func (a Account) Charge(bytes int) { a.ledger.add(a.class, int64(bytes)) }

// ChargeTCP counts bytes that TCP carries over IPv4.
func (a Account) ChargeTCP(payload int) { a.Charge(overTCP(payload, ipHeader(nil))) }
