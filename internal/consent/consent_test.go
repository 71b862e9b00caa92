package consent

import (
	"testing"

	gpp "github.com/prebid/go-gpp"
	"github.com/prebid/go-gpp/constants"
	"github.com/prebid/go-gpp/sections/uspnat"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/workload"
)

func usNational(targetingOptOut byte) string {
	section := uspnat.USPNAT{SectionID: constants.SectionUSPNAT, CoreSegment: uspnat.USPNATCoreSegment{
		Version: 1, TargetedAdvertisingOptOut: targetingOptOut, SensitiveDataProcessing: make([]byte, 12), KnownChildSensitiveDataConsents: make([]byte, 2),
	}}
	section.GPCSegment.SubsectionType = 1
	text, _ := gpp.Encode([]gpp.Section{section})
	return text
}

var cases = map[Signals]Permissions{
	{}: All, {GPC: true}: None, {GDPR: "0", TCF: "ignored"}: All, {GDPR: "1"}: None, {GDPR: "${GDPR}"}: None,
	{TCF: workload.TCF(1, 4)}: Cookie | UseProfile, {GDPR: "1", TCF: workload.TCF(1, 3, 4, 7)[:20]}: None,
	{USPrivacy: "1YNN"}: All, {USPrivacy: "1YYN"}: None, {USPrivacy: "1---"}: All, {USPrivacy: "yes"}: None,
	{GPP: usNational(2), GPPSections: "7"}: All, {GPP: usNational(1), GPPSections: "7"}: None, {GPP: usNational(1)}: None,
	{GPP: usNational(1), GPPSections: "-1"}: All, {GPP: usNational(2), GPPSections: "8"}: None, {GPPSections: "7"}: None,
	{GPP: "DBABLA~B"}: None,
	{GDPR: "1", GPP: "DBABMA~" + workload.TCF(1, 7), GPPSections: "2"}: Cookie | Measure,
}

func TestSignals(t *testing.T) {
	for signals, want := range cases {
		require.Equal(t, want, signals.Permissions(0), "%+v", signals)
	}
	require.Equal(t, None, Signals{TCF: workload.TCF(1, 3, 4, 7)}.Permissions(9), "the vendor has no consent")
}

// FuzzSignals checks that any text is read in bounded time, and that a further signal never allows more.
func FuzzSignals(f *testing.F) {
	for s := range cases {
		f.Add(s.TCF, s.GPP, s.GPPSections, s.USPrivacy, uint16(0))
	}
	f.Fuzz(func(t *testing.T, tcf, gpp, sections, usPrivacy string, vendor uint16) {
		all := Signals{TCF: tcf, GPP: gpp, GPPSections: sections, USPrivacy: usPrivacy}.Permissions(vendor)
		require.True(t, Signals{TCF: tcf}.Permissions(vendor).Allow(all))
		require.True(t, all == None || all.Allow(Cookie))
	})
}
