package e2e

import "github.com/cutcard/cutcard/seedsvc"

// These are the commands' JSON as a user's program reads it.

type adminStatus struct {
	seedsvc.Status
	Origin       string   `json:"origin"`
	TPMMode      string   `json:"tpm_mode"`
	BinarySHA256 string   `json:"binary_sha256"`
	ConfigSHA256 string   `json:"config_sha256"`
	Warnings     []string `json:"warnings"`
	Hardening    []struct {
		Name    string `json:"name"`
		InForce bool   `json:"in_force"`
		Detail  string `json:"detail"`
	} `json:"hardening"`
}

type doctorReport struct {
	Passed   bool `json:"passed"`
	Findings []struct {
		Check  string `json:"check"`
		Level  string `json:"level"`
		Detail string `json:"detail"`
		Fix    string `json:"fix"`
	} `json:"findings"`
}

type statsReport struct {
	Verdict   string   `json:"verdict"`
	AdjustedP float64  `json:"adjusted_p"`
	Notes     []string `json:"notes"`
	Samples   []struct {
		Deck     string `json:"deck"`
		Decks    int    `json:"decks"`
		Shuffles int    `json:"shuffles"`
	} `json:"samples"`
	Log struct {
		Voids []struct {
			Place      string `json:"place"`
			Trait      string `json:"trait"`
			VoidedWith int64  `json:"voided_with_trait"`
		} `json:"voids"`
	} `json:"log"`
}
