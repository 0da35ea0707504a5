package verdict_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/byline-gateway/byline/verdict"
)

func ExampleRates_Label() {
	v := verdict.Verdict{Score: 0.7}
	fmt.Printf("1 in %.0f human posts score this high\n", 1/v.HumanRate())
	fmt.Println(verdict.Rates{}.Label(v.HumanRate()), verdict.Rates{Suspect: 0.001}.Label(v.HumanRate()))
	// Output:
	// 1 in 467 human posts score this high
	// suspect human
}

func TestScoresAndRatesAreInverses(t *testing.T) {
	for _, rate := range []float64{1, 0.3, 0.005, 0.001, 1e-9, 0} {
		if got := (verdict.Verdict{Score: verdict.ScoreAt(rate)}).HumanRate(); math.Abs(got-rate) > 1e-12 {
			t.Errorf("%v came back as %v", rate, got)
		}
	}
}

func TestRatesThatNoThresholdGivesAreRefused(t *testing.T) {
	for _, rates := range []verdict.Rates{{Suspect: 0.5}, {Machine: 0.01}, {Machine: -1}, {Suspect: math.NaN()}} {
		if rates.Validate() == nil {
			t.Errorf("%+v passed", rates)
		}
	}
	if err := (verdict.Rates{Suspect: 0.0001}).Validate(); err != nil {
		t.Error(err)
	}
}

func TestDigestIgnoresOnlySpacing(t *testing.T) {
	if d := verdict.Digest("one\r\ntwo "); d != verdict.Digest("one\ntwo") || d == verdict.Digest("onetwo") {
		t.Error("wrong digest")
	}
}
