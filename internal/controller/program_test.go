package controller

import (
	"slices"
	"testing"
)

func TestOnlyPagesThatTheFileCanRestoreAreShed(t *testing.T) {
	entry := func(header, anonymous, swap string) string {
		return header + "\nRss:                 400 kB\nAnonymous:             " + anonymous + " kB\nSwap:                  " + swap + " kB\nVmFlags: rd mr mw me\n"
	}
	smaps := entry("00400000-00500000 r-xp 00000000 fe:00 12          /my bin/sluice", "0", "0") +
		entry("00500000-00600000 r--p 00100000 fe:00 12          /my bin/sluice", "8", "0") + // Relocated.
		entry("00600000-00700000 r--p 00200000 fe:00 12          /my bin/sluice", "0", "4") + // Relocated, and swapped out.
		entry("00700000-00800000 r--p 00300000 fe:00 12          /my bin/sluice", "0", "0") +
		entry("00800000-00900000 rw-p 00400000 fe:00 12          /my bin/sluice", "0", "0") +
		entry("00900000-00a00000 r--p 00000000 00:00 0", "0", "0") +
		entry("7f0000000000-7f0000100000 r-xp 00000000 fe:00 13  /other/my bin/sluice", "0", "0")

	want := []mapping{{0x400000, 0x500000}, {0x700000, 0x800000}}
	if got := cleanMappings(smaps, "/my bin/sluice"); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
