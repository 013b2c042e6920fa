package budget

// urgentShare is kept for urgent files and withdrawals, which may use it at any time of the period.
const urgentShare Percent = 10

// ration is what the reserve keeps for a class for each day: a share of the day's part of the budget,
// and the class's fixed cost, unless that is more than fixedCap of the day's part.
type ration struct {
	share    Percent
	fixed    int64
	fixedCap Percent
}

var (
	// Keep-alives cost about 1.3 MB a day, and reconnecting costs some more.
	changesRation = ration{share: 4, fixed: 2_000_000, fixedCap: 15}
	// Measuring one neighbor costs about 5 MB a day.
	feedsRation = ration{share: 5, fixed: 5_000_000, fixedCap: 10}
)

// leastPortion is the least part of a ration that is worth opening a connection for.
const leastPortion = 100_000

func (r ration) perDay(dayBudget int64) int64 {
	return r.share.of(dayBudget) + min(r.fixed, r.fixedCap.of(dayBudget))
}

// reserve is the part of a budget that is kept for feeds, small changes and urgent files. Each has its own
// part, so that a flood of one starves neither of the others. A ration that is not used on its day goes to the pool.
type reserve struct {
	// kept is what is left of it, and room how much of that each class may spend now.
	kept int64
	room [classCount]int64
}

// Reserve returns how many bytes are kept for feeds, small changes and urgent files.
func (s Standing) Reserve() int64 { return s.reserve().kept }

func (s Standing) reserve() (r reserve) {
	days, daysLeft := s.days()
	changes := changesRation.perDay(s.Budget.Bytes / days)
	feeds := feedsRation.perDay(s.Budget.Bytes / days)
	urgent := urgentShare.of(s.Budget.Bytes)

	urgentUsed := s.Within(s.Budget).UrgentReserve
	used := min(s.Today.ChangesReserve, changes) + min(s.Today.FeedsReserve, feeds) + min(urgentUsed, urgent)
	whole := (changes+feeds)*daysLeft + urgent
	r.kept = min(whole-used, s.left())

	// If less is left than should be, as after a budget was lowered, all parts shrink alike.
	scale := float64(r.kept+used) / float64(max(whole, 1))
	shrunk := func(bytes int64) int64 { return int64(float64(bytes) * scale) }
	r.room[Changes] = max(shrunk(released(changes, s.Now.Hour()))-s.Today.ChangesReserve, 0)
	r.room[Feeds] = max(shrunk(released(feeds, s.Now.Hour()))-s.Today.FeedsReserve, 0)
	r.room[Urgent] = max(shrunk(urgent)-urgentUsed, 0)
	return r
}

// released returns how much of a day's ration may be used by the end of an hour. About a quarter is there
// at midnight, and the rest comes in up to 23 portions.
func released(ration int64, hour int) int64 {
	steps := min(max(ration/leastPortion, 1), 24)
	step := int64(hour)*steps/24 + 1
	ahead := steps / 4
	return ration * (step + ahead) / (steps + ahead)
}
