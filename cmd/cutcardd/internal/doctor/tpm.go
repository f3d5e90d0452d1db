package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/appliance"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/tpm"
)

// The shipped unit copies the kernel's event log into its credentials, which
// exist only while it runs.
const (
	unitCredentials = "/run/credentials/"
	kernelEventLog  = "/sys/kernel/security/tpm0/binary_bios_measurements"
)

func (r *Report) examineTPM(cfg *config.Config) {
	r.run("entropy", func(c *check) { c.entropy(cfg) })
	if cfg.TPM.Mode == "off" && cfg.HSM.PINSealed == "" && cfg.TPM.EventLog == "" {
		r.skip("the config uses no TPM", "tpm")
		return
	}
	r.run("tpm", func(c *check) { c.tpm(cfg) })
}

// entropy runs the daemon's own start-up tests.
func (c *check) entropy(cfg *config.Config) {
	sampler := appliance.OpenSampler(cfg)
	defer sampler.Close()
	var passed []string
	for _, source := range sampler.Sources() {
		detail := fmt.Sprintf("the %s source is %s: %s", source.Name, source.State, source.Cause)
		const fix = "mend or replace the source; tpm.mode says whether seeds need the TPM (docs/reference/entropy.md)"
		switch source.State {
		case "ok":
			passed = append(passed, source.Name)
		case "degraded":
			c.warn(detail, fix)
		case "failed":
			c.fail(detail, fix)
		}
	}
	c.otherwise("start-up tests passed by %s", strings.Join(passed, " and "))
}

func (c *check) tpm(cfg *config.Config) {
	device := tpm.New(cfg.TPM.Device)
	defer device.Close()
	quote, err := device.Quote(make([]byte, 32))
	if err != nil {
		level := Warn
		if cfg.TPM.Mode == "required" || cfg.HSM.PINSealed != "" {
			level = Fail
		}
		c.add(level, err.Error(),
			"check tpm.device, that the firmware enables a TPM 2.0, and that this user is in its group, tss")
		return
	}
	if filepath.Base(cfg.TPM.Device) == "tpm0" {
		c.warn("only one program at a time can open "+cfg.TPM.Device, `set tpm.device = "/dev/tpmrm0"`)
	}
	if _, err := appliance.Box(cfg, device).Identity(); err != nil {
		c.warn("the box cannot be enrolled: "+err.Error(), "see docs/security/attestation.md")
	}
	unmeasured := quote.PCRs.Unmeasured()
	if !slices.ContainsFunc(attestation.BootPCRs, func(pcr int) bool { return !slices.Contains(unmeasured, pcr) }) {
		c.warn("the boot was not measured, so sealing and attestation pin nothing",
			"boot through UEFI, with the TPM's SHA-256 bank enabled")
	}
	c.eventLog(cfg.TPM.EventLog)
	c.otherwise("it quotes a measured boot, and has an EK certificate and an event log")
}

func (c *check) eventLog(path string) {
	var err error
	switch {
	case path == "":
		c.warn("evidence will have no boot event log", "set tpm.event_log, as the example config does")
	case strings.HasPrefix(path, unitCredentials):
		_, err = os.Stat(kernelEventLog)
	default:
		_, err = os.ReadFile(path)
	}
	if err != nil {
		c.fail("the boot event log: "+err.Error(), "correct tpm.event_log, or delete it if the firmware keeps none")
	}
}
