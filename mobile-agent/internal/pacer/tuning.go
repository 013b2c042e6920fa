package pacer

// These figures were tuned together, on every scenario of the governor's model
// tests at once. Times are in seconds.
const (
	// The target is the standing queue that uploads aim at. It is so many times the
	// noise between echoes, within these bounds.
	targetPerNoise          = 5.0
	leastTarget, mostTarget = 0.0045, 0.028
	// leastHorizon is how soon the rate should bring the queue to its aim.
	leastHorizon = 0.1
	// After patience round trips with no queue the aim starts to grow, up to mostAim.
	patience = 2.0
	mostAim  = 0.042
	// Capacity is measured over leastWindow, and longer on a noisy path.
	leastWindow     = 0.2
	windowPerTarget = 3.0
	// leastEpoch is how often the delay with no queue is looked at anew.
	leastEpoch = 4.6
	// probeShare is the part of the link that probes may take.
	probeShare = 0.0073
	// An echo is overdue when it is later than expected by echoMargin and lateTargets.
	echoMargin = 0.011
)

// These are multiples of the target.
const (
	lateTargets = 1.9
	// A standing queue under emptyTargets counts as none, and one over busyTargets
	// shows that the link was never idle.
	emptyTargets, busyTargets = 0.22, 0.8
	// spikeTargets is how far an echo must stand above the last ones to be believed at once.
	spikeTargets = 1.0
	// fallTargets is how far the base must fall to show that an old queue is draining.
	fallTargets = 0.5
	// dipTargets is how much queue the dip at the start of an epoch takes away.
	dipTargets = 2.0
)
