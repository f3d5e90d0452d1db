package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/auditor"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/boots"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/escrow"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/show"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
)

type auditCommand struct {
	trust, evidence, state string
	escrowKeys             []string
	json, follow           bool
	interval               time.Duration
	chain                  chainFlags

	enrolments, policies []string
	maxGap               time.Duration
	metrics              string
}

func init() {
	var a auditCommand
	cmd := &cobra.Command{
		Use:   "audit --trust FILE [--state DIR] [--escrow-key FILE] [--enrolment FILE --policy FILE] [--follow] LOG",
		Short: "Check a whole log, and count its hands by table",
		Long: `Check a whole log, and count its hands by table. LOG is a tlog-tiles folder,
its URL, s3://BUCKET/PREFIX or the game socket's path.

With --state it keeps its work, and next time reads only what is new. It refuses
a log that does not extend the one that it has audited.

With --follow it goes on until it is interrupted or the log is invalid, and then
reports. With --rpc, --chain-id and --account it also checks that every
transaction of that account is an anchor of this log. If it sees a fork, it saves
both checkpoints as evidence. With --escrow-key it opens each closed face-down
hand, and checks the deck against its locks. With --enrolment and --policy it
checks the log's TPM quotes, and says which boot dealt which hands.

Exits 0 for valid, 1 for invalid, 2 when it cannot decide or cannot read the
log, and 4 for a valid log that fails attestation.
Open hands are listed, and do not fail the audit.`,
		Args: cobra.ExactArgs(1),
		RunE: a.run,
	}
	cli.RequiredString(cmd, &a.trust, "trust", "the trust `FILE` that pins the log's key")
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	cmd.Flags().StringVar(&a.state, "state", "", "keep the work in this `DIR`, and go on from what is there")
	cmd.Flags().BoolVar(&a.follow, "follow", false, "keep following the log as it grows")
	cmd.Flags().DurationVar(&a.interval, "interval", 5*time.Second, "with --follow, the `TIME` between looks")
	cmd.Flags().StringVar(&a.evidence, "evidence", ".", "the `FOLDER` for evidence of a fork")
	cmd.Flags().StringArrayVar(&a.enrolments, "enrolment", nil, "accept the TPM of this `FILE`; may be repeated")
	cmd.Flags().StringArrayVar(&a.policies, "policy", nil, "approve the boots in this `FILE`; may be repeated")
	cmd.Flags().DurationVar(&a.maxGap, "max-gap", time.Hour, "the longest `TIME` that a process may go without a quote")
	cmd.Flags().StringVar(&a.metrics, "metrics", "", "with --follow, serve Prometheus at this `HOST:PORT`")
	cmd.MarkFlagsRequiredTogether("enrolment", "policy")
	addEscrowFlag(cmd, &a.escrowKeys)
	a.chain.add(cmd)
	root.AddCommand(cmd)
}

func (a *auditCommand) run(cmd *cobra.Command, args []string) error {
	if a.interval <= 0 || cmd.Flags().Changed("interval") && !a.follow {
		return errors.New("--interval needs --follow, and a time above zero such as 5s")
	}
	if a.maxGap <= 0 || cmd.Flags().Changed("max-gap") && len(a.policies) == 0 {
		return errors.New("--max-gap needs --enrolment and --policy, and a time above zero such as 1h")
	}
	if a.metrics != "" && !a.follow {
		return errors.New("--metrics needs --follow")
	}
	site, err := a.chain.site(cmd)
	if err != nil {
		return err
	}
	trust, err := textfile.Trust(a.trust)
	if err != nil {
		return err
	}
	keys, err := escrow.Keys(a.escrowKeys)
	if err != nil {
		return err
	}
	cmd.SetContext(cli.UntilSignal(cmd.Context()))
	log, err := logsource.Open(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	audit := auditor.New(log, trust, site, a.evidence)
	defer audit.Close()
	if len(keys) > 0 {
		audit.CheckDecks(keys)
	}
	if err := a.checkQuotes(audit); err != nil {
		return err
	}
	if cmd.Flags().Changed("state") {
		if resumed, err := audit.Keep(a.state); err != nil {
			return err
		} else if !resumed {
			cmd.PrintErrf("There is no state in %s yet, so the audit starts at the first record.\n", a.state)
		}
	}
	if err := a.read(cmd, audit); err != nil {
		return err
	}
	report := show.NewAudit(audit.Report())
	if err := cli.Report(cmd, a.json, report); err != nil {
		return err
	}
	return report.Exit()
}

func (a *auditCommand) checkQuotes(audit *auditor.Auditor) error {
	if len(a.policies) == 0 {
		return nil
	}
	judge, err := boots.NewJudge(a.enrolments, a.policies, a.maxGap)
	if err != nil {
		return err
	}
	return audit.CheckQuotes(judge)
}

func (a *auditCommand) read(cmd *cobra.Command, audit *auditor.Auditor) error {
	bar := show.NewBar("records")
	defer bar.End()
	adjustMemory := auditor.LimitMemory()
	audit.OnProgress(func(done, total int64) {
		adjustMemory()
		bar.Tell(done, total)
	})
	if !a.follow {
		return audit.Once(cmd.Context())
	}
	if a.metrics != "" {
		socket, err := net.Listen("tcp", a.metrics)
		if err != nil {
			return fmt.Errorf("--metrics: %w", err)
		}
		var metrics boots.Metrics
		audit.OnLook = func(r auditor.Report) { metrics.Set(r.Report, r.Attestation) }
		server := &http.Server{Handler: &metrics, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute}
		defer server.Close()
		go server.Serve(socket) //nolint:errcheck // Prometheus notices if it ends
		cmd.PrintErrf("Serving metrics at http://%s/metrics\n", socket.Addr())
	}
	return audit.Follow(cmd.Context(), a.interval, func(news string) {
		bar.End() // it is for the first look, which may be long
		fmt.Fprintln(cmd.ErrOrStderr(), time.Now().UTC().Format(time.RFC3339), cli.Printable(news))
	})
}
