package sequential

import "math"

const (
	// maxCorrelation caps the correlation between windows that is allowed for.
	maxCorrelation = 0.9

	// doubt, divided by the number of windows, is added to the measured
	// correlation. A few windows from inside one long burst look steady, so
	// bursts are presumed long until enough windows show that they are not.
	doubt = 12
)

// scatter measures how much more the windows disagree than chance explains.
//
// A window's residual is x − θ·y, where x and y are the two sides' events,
// each scaled by the other side's share (the Mantel–Haenszel form). It is
// linear in θ, so a few sums give the residuals' variance and lag-1
// covariance at whatever θ is later estimated.
type scatter struct {
	Windows int `json:"windows"`

	X float64 `json:"x"`
	Y float64 `json:"y"`
	// Chance times θ is the residuals' variance if events are independent.
	Chance float64 `json:"chance"`

	Squares quadratic `json:"squares"` // Σ residual²
	Lagged  quadratic `json:"lagged"`  // Σ residual · previous residual
	LastX   float64   `json:"lastX"`
	LastY   float64   `json:"lastY"`
}

// A quadratic holds the coefficients of 1, θ and θ².
type quadratic [3]float64

// plus adds (x1 − θ·y1)(x2 − θ·y2).
func (q quadratic) plus(x1, y1, x2, y2 float64) quadratic {
	return quadratic{q[0] + x1*x2, q[1] - x1*y2 - x2*y1, q[2] + y1*y2}
}

func (q quadratic) at(theta float64) float64 {
	return q[0] + theta*(q[1]+theta*q[2])
}

func (s scatter) add(hits, others, share float64) scatter {
	x, y := hits*(1-share), others*share
	s.Windows++
	s.X += x
	s.Y += y
	s.Chance += (hits + others) * share * (1 - share)
	s.Squares = s.Squares.plus(x, y, x, y)
	s.Lagged = s.Lagged.plus(x, y, s.LastX, s.LastY)
	s.LastX, s.LastY = x, y
	return s
}

// ratio estimates θ. It is +Inf when only the first side has had events, and
// NaN when neither has.
func (s scatter) ratio() float64 {
	return s.X / s.Y
}

// dispersion returns the residuals' variance over what chance explains, or 0 if
// there is nothing to measure it by.
func (s scatter) dispersion() float64 {
	if s.Windows < 2 || s.X == 0 || s.Y == 0 {
		return 0
	}
	n, theta := float64(s.Windows), s.ratio()
	return s.Squares.at(theta) / (theta * s.Chance) * n / (n - 1)
}

// inflation returns how many events it takes to carry the information of one
// independent event.
//
// Only the variance beyond chance can persist from one window to the next, so
// only that is scaled by (1+ρ)/(1−ρ). At ρ = 0.9, a dispersion of 1.1 gives
// 2.9, and one of 8 gives 134.
func (s scatter) inflation() float64 {
	n, theta := float64(s.Windows), s.ratio()
	dispersion := s.dispersion() * (1 + 1/math.Sqrt(n)) // a margin for its own sampling error
	if !(dispersion > 1) {
		return 1
	}
	rho := s.Lagged.at(theta) / s.Squares.at(theta)
	rho += (1 + 3*rho) / n // the estimate's bias in short series
	rho = min(max(rho+doubt/n, 0), maxCorrelation)
	return 1 + (dispersion-1)*(1+rho)/(1-rho)
}

// lullInflation is the inflation of the worst long bursts that the windows have
// not ruled out, up to this wobble and correlation.
func (s scatter) lullInflation() float64 {
	const wobble, rho = 0.6, 0.8
	if s.dispersion() == 0 {
		return 1
	}
	n := float64(s.Windows)
	highest := s.dispersion() / chanceDispersion(n, -2)
	excess := min(highest-1, wobble*s.X*s.X/(n*s.ratio()*s.Chance))
	return 1 + max(excess, 0)*(1+rho)/(1-rho)
}
