package workload

import "encoding/base64"

// TCF makes a TCF 2.2 string that gives consent to some purposes, and to no vendor.
func TCF(purposes ...int) string {
	const versionEnd, vendorListEnd, policyEnd, purposesStart = 6, 132, 138, 152
	packed := make([]byte, 36)
	set := func(bit int) { packed[bit/8] |= 0x80 >> (bit % 8) }
	set(versionEnd - 2)
	set(vendorListEnd - 1)
	set(policyEnd - 3)
	for _, purpose := range purposes {
		set(purposesStart + purpose - 1)
	}
	return base64.RawURLEncoding.EncodeToString(packed)
}
