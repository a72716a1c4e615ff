package sequential

import "math"

// maxClump is the most errors that one cause, such as a request and its
// retries, is presumed to make before the canary's own windows show more.
const maxClump = 10

// A stretch totals some windows.
type stretch struct {
	Counts
	Windows float64 `json:"windows"`
}

func (s stretch) add(c Counts) stretch { return stretch{s.plus(c), s.Windows + 1} }

// ceiling returns a rate that the usual one is unlikely to exceed, given this
// stretch of windows with that wobble.
func (s stretch) ceiling(wobble float64) float64 {
	if s.Total == 0 {
		return math.Inf(1)
	}
	const deviations = 1.5
	bad := s.Bad + 1
	return bad / s.Total * math.Exp(deviations*math.Sqrt(1/bad+wobble/s.Windows))
}

// A series measures how one side's rate varies from window to window.
type series struct {
	stretch
	Squares float64 `json:"squares"` // Σ bad² / total
}

func (s series) add(c Counts) series {
	if c.Total == 0 {
		return s
	}
	return series{s.stretch.add(c), s.Squares + c.Bad*c.Rate()}
}

// chiSquared returns how badly a constant rate fits the windows.
func (s series) chiSquared() float64 {
	if s.Bad == 0 || s.Bad >= s.Total {
		return 0
	}
	rate := s.Rate()
	return (s.Squares - s.Bad*rate) / (rate * (1 - rate))
}

// dispersion returns the variance of the windows over what chance explains,
// and at least 1.
func (s series) dispersion() float64 {
	if s.Windows < 2 {
		return 1
	}
	return max(s.chiSquared()/(s.Windows-1), 1)
}

// sureDispersion is the part of dispersion that is plainly not chance.
func (s series) sureDispersion() float64 {
	return max(s.dispersion()/chanceDispersion(s.Windows, 4), 1)
}

// chanceDispersion returns the dispersion that so many independent windows show
// at so many deviations from the mean, by Wilson and Hilferty's approximation.
func chanceDispersion(windows, deviations float64) float64 {
	v := 2 / (9 * max(windows-1, 1))
	root := max(1-v+deviations*math.Sqrt(v), 0.1)
	return root * root * root
}

// wobble returns the variance of the true rate, over its mean squared, that a
// dispersion implies.
func (s series) wobble(dispersion float64) float64 {
	if dispersion <= 1 {
		return 0
	}
	return (dispersion - 1) * s.Windows / s.Bad
}
