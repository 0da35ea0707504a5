package verdict

import (
	"cmp"
	"fmt"
)

// The default false-positive rates.
const (
	DefaultSuspectRate = 1.0 / 200
	DefaultMachineRate = 1.0 / 1000
)

// MaxRate is the highest false-positive rate that can be asked for. The screen clears most human
// posts without ranking them, so higher rates have no threshold.
const MaxRate = 0.05

// Rates are the shares of human posts that may get each label. The zero value is the defaults.
type Rates struct {
	// Suspect is the share that may be flagged at all. Default: [DefaultSuspectRate].
	Suspect float64 `json:"suspect,omitempty" yaml:"suspect"`
	// Machine is the share that may be labelled [Machine]. Default: [DefaultMachineRate], or
	// Suspect if that is lower.
	Machine float64 `json:"machine,omitempty" yaml:"machine"`
}

// OrDefault fills in the rates that are not set.
func (r Rates) OrDefault() Rates {
	r.Suspect = cmp.Or(r.Suspect, DefaultSuspectRate)
	r.Machine = cmp.Or(r.Machine, min(DefaultMachineRate, r.Suspect))
	return r
}

// Validate reports rates that no threshold can give.
func (r Rates) Validate() error {
	r = r.OrDefault()
	if r.Machine > 0 && r.Machine <= r.Suspect && r.Suspect <= MaxRate {
		return nil
	}
	return fmt.Errorf("rates must satisfy 0 < machine <= suspect <= %g, but machine is %g and suspect is %g",
		MaxRate, r.Machine, r.Suspect)
}

// Label is the label of a post whose score the given share of human posts reach.
func (r Rates) Label(humanRate float64) Label {
	switch r = r.OrDefault(); {
	case humanRate <= r.Machine:
		return Machine
	case humanRate <= r.Suspect:
		return Suspect
	default:
		return Human
	}
}
