package consent

import (
	"slices"
	"strconv"
	"strings"

	gpp "github.com/prebid/go-gpp"
	"github.com/prebid/go-gpp/sections/uspca"
	"github.com/prebid/go-gpp/sections/uspco"
	"github.com/prebid/go-gpp/sections/uspct"
	"github.com/prebid/go-gpp/sections/uspnat"
	"github.com/prebid/go-gpp/sections/usput"
	"github.com/prebid/go-gpp/sections/uspva"
	"github.com/prebid/go-gpp/util"
)

const tcfSection, usPrivacySection = 2, 6

// readGPP applies the named sections, or all of the string's if none is named. "-1" names none.
func readGPP(text string, applicable []string, vendor uint16) (given Permissions) {
	defer refuseOnPanic(&given)
	if slices.Equal(applicable, []string{"-1"}) {
		return All
	}
	if !plausibleHeader(text) {
		return None
	}
	// A section that it could not read is left without its id, which then matches nothing below.
	parsed, _ := gpp.Parse(text)
	if parsed.Sections == nil {
		return None
	}
	given, found := All, 0
	for i, id := range parsed.SectionTypes {
		if applicable == nil || slices.Contains(applicable, strconv.Itoa(int(id))) {
			if found++; parsed.Sections[i].GetID() != id {
				return None
			}
			given &= readSection(parsed.Sections[i], vendor)
		}
	}
	if found < len(applicable) {
		return None
	}
	return given
}

// plausibleHeader keeps the library from listing a range of sections that never ends, and from
// decoding a long Fibonacci number, which takes it exponential time.
func plausibleHeader(text string) bool {
	const typeAndVersionBits, countBits, longestNumber, highestSection = 12, 12, 14, 255
	header, _, _ := strings.Cut(text, "~")
	bits, err := util.NewBitStreamFromBase64(header)
	if err != nil || len(header) > 64 {
		return false
	}
	bits.SetPosition(typeAndVersionBits + countBits)
	// Each number ends with two ones.
	for length, before := 0, byte(0); ; length++ {
		bit, err := bits.ReadByte1()
		if err != nil {
			break
		}
		if bit == 1 && length > longestNumber {
			return false
		}
		if bit&before == 1 {
			length = 0
		}
		before = bit
	}
	bits.SetPosition(typeAndVersionBits)
	sections, err := bits.ReadFibonacciRange()
	return err == nil && !slices.ContainsFunc(sections.Range, func(r util.IRange) bool { return r.EndID > highestSection })
}

func readSection(section gpp.Section, vendor uint16) Permissions {
	switch s := section.(type) {
	case uspnat.USPNAT:
		return unlessOptedOut(s.GPCSegment.Gpc, s.CoreSegment.SaleOptOut, s.CoreSegment.SharingOptOut, s.CoreSegment.TargetedAdvertisingOptOut)
	case uspca.USPCA:
		return unlessOptedOut(s.GPCSegment.Gpc, s.CoreSegment.SaleOptOut, s.CoreSegment.SharingOptOut)
	case uspva.USPVA:
		return unlessOptedOut(false, s.CoreSegment.SaleOptOut, s.CoreSegment.TargetedAdvertisingOptOut)
	case uspco.USPCO:
		return unlessOptedOut(s.GPCSegment.Gpc, s.CoreSegment.SaleOptOut, s.CoreSegment.TargetedAdvertisingOptOut)
	case usput.USPUT:
		return unlessOptedOut(false, s.CoreSegment.SaleOptOut, s.CoreSegment.TargetedAdvertisingOptOut)
	case uspct.USPCT:
		return unlessOptedOut(s.GPCSegment.Gpc, s.CoreSegment.SaleOptOut, s.CoreSegment.TargetedAdvertisingOptOut)
	}
	switch section.GetID() {
	case tcfSection:
		return readTCF(section.GetValue(), vendor)
	case usPrivacySection:
		return readUSPrivacy(section.GetValue())
	}
	return None
}

func unlessOptedOut(gpc bool, choices ...byte) Permissions {
	const optedOut = 1
	if gpc || slices.Contains(choices, optedOut) {
		return None
	}
	return All
}
