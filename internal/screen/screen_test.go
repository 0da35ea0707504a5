package screen

import (
	"slices"
	"strings"
	"testing"
)

// Stored bundles hold weights for these very buckets.
func TestFeaturesNeverChange(t *testing.T) {
	want := []uint32{0x12fcb2, 0xb6ed3, 0x17a7e4, 0xacfa5, 0xb5c4e, 0xc7674, 0xfb5b7, 0x14d674, 0xfc84b, 0x1cc45a, 0x18a929, 0x10c322}
	for _, prose := range []string{"café 42, ok", "café  42 ,ok "} {
		if got := Features(nil, prose); !slices.Equal(got, want) {
			t.Errorf("%q gives %#v", prose, got)
		}
	}
}

func TestScoreSumsTheWeightsOfWordsInOrder(t *testing.T) {
	m := Model{Weights: make([]int8, Buckets), Scale: 0.5}
	for _, bucket := range Features(nil, "rich tapestry here") {
		m.Weights[bucket] = 2
	}
	if all, words := m.Score("rich tapestry here"), m.Score("here tapestry rich"); all != 3 || words != 1 {
		t.Errorf("got %v and %v, want 3 and 1", all, words)
	}
}

func TestRepeatsAddNothing(t *testing.T) {
	const line = "round and round the garden, "
	if twice, often := Features(nil, strings.Repeat(line, 2)), Features(nil, strings.Repeat(line, 20)); !slices.Equal(twice, often) {
		t.Errorf("%d features became %d", len(twice), len(often))
	}
}
