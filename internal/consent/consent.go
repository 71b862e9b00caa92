// Package consent reads a request's privacy signals. A signal that applies but cannot be read is a no.
package consent

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/prebid/go-gdpr/consentconstants"
	tcf "github.com/prebid/go-gdpr/vendorconsent/tcf2"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/spelling"
)

const longestSignal = 8 << 10

// Permissions is a set of things that may be done.
type Permissions uint8

// The permissions, which are TCF's purposes 1, 3, 4 and 7.
const (
	Cookie Permissions = 1 << iota
	BuildProfile
	UseProfile
	Measure

	None Permissions = 0
	All              = Cookie | BuildProfile | UseProfile | Measure
)

// Allow reports whether all of the wanted permissions are given.
func (p Permissions) Allow(wanted Permissions) bool { return p&wanted == wanted }

// Signals are what a request says of consent.
type Signals struct {
	GPC                         bool
	GDPR, TCF, GPP, GPPSections string
	USPrivacy                   string
}

// Of reads the Sec-GPC header and the parameters that the IAB names.
func Of(r *http.Request) Signals {
	s := Signals{GPC: web.Header(r, "Sec-Gpc") == "1"}
	if query := r.URL.RawQuery; !strings.Contains(query, "gdpr") && !strings.Contains(query, "gpp") && !strings.Contains(query, "us_privacy") {
		return s
	}
	for name, value := range web.Params(r) {
		switch name {
		case "gdpr":
			s.GDPR = value
		case "gdpr_consent":
			s.TCF = value
		case "gpp":
			s.GPP = value
		case "gpp_sid":
			s.GPPSections = value
		case "us_privacy":
			s.USPrivacy = value
		}
	}
	return s
}

// Permissions is what all of the signals allow. If vendor is not zero, TCF must name it too.
func (s Signals) Permissions(vendor uint16) Permissions {
	if s.GPC || len(s.TCF)+len(s.GPP)+len(s.GPPSections) > longestSignal {
		return None
	}
	given := All
	// The TCF string may come inside the GPP string instead.
	inGPP := s.TCF == "" && slices.Contains(spelling.List(nil, s.GPPSections), strconv.Itoa(tcfSection))
	if s.GDPR != "0" && s.GDPR != "false" && s.GDPR+s.TCF != "" && !inGPP {
		given &= readTCF(s.TCF, vendor)
	}
	if s.GPP+s.GPPSections != "" {
		given &= readGPP(s.GPP, spelling.List(nil, s.GPPSections), vendor)
	}
	if s.USPrivacy != "" {
		given &= readUSPrivacy(s.USPrivacy)
	}
	if !given.Allow(Cookie) {
		return None // the others need to know the visitor
	}
	return given
}

// refuseOnPanic is for the libraries' parsers, which index past the end of some damaged strings.
func refuseOnPanic(given *Permissions) {
	if recover() != nil {
		*given = None
	}
}

func readTCF(text string, vendor uint16) (given Permissions) {
	defer refuseOnPanic(&given)
	parsed, err := tcf.ParseString(text)
	if err != nil || parsed.Version() != 2 {
		return None
	}
	choices := parsed.(tcf.ConsentMetadata)
	for purpose, permission := range map[consentconstants.Purpose]Permissions{1: Cookie, 3: BuildProfile, 4: UseProfile, 7: Measure} {
		consented := choices.PurposeAllowed(purpose) && (vendor == 0 || choices.VendorConsent(vendor))
		// Of these, TCF lets only measurement rest on a legitimate interest.
		unopposed := permission == Measure && choices.PurposeLITransparency(purpose) && (vendor == 0 || choices.VendorLegitInterest(vendor))
		if consented || unopposed {
			given |= permission
		}
	}
	return given
}

func readUSPrivacy(text string) Permissions {
	if text = strings.ToUpper(text); len(text) != 4 || text[0] != '1' || strings.Trim(text[1:], "YN-") != "" || text[2] == 'Y' {
		return None
	}
	return All
}
