package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/internal/chain"
)

// A node's URL often holds a key, which other users could read in a command line.
const rpcVariable = "CUTCARD_RPC"

// chainFlags say where anchors must be.
type chainFlags struct {
	rpc, account           string
	chainID, confirmations uint64
}

func (f *chainFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.rpc, "rpc", "", "check anchors through your own node at this `URL`; or set "+rpcVariable)
	cmd.Flags().Uint64Var(&f.chainID, "chain-id", 0, "the `ID` of the chain that holds the anchors")
	cmd.Flags().StringVar(&f.account, "account", "", "the `ADDRESS` that sends them")
	cmd.Flags().Uint64Var(&f.confirmations, "confirmations", 1, "count an anchor once it is `N` blocks deep, its own included")
}

// pin returns nil if the user did not ask about anchors.
func (f *chainFlags) pin(cmd *cobra.Command) (*chain.Pin, error) {
	if given := cmd.Flags().Changed; !given("rpc") && !given("chain-id") && !given("account") && !given("confirmations") {
		return nil, nil
	}
	address := cmp.Or(f.rpc, os.Getenv(rpcVariable))
	if address == "" || f.chainID == 0 || f.account == "" {
		return nil, errors.New("checking anchors takes all of --rpc, --chain-id and --account")
	}
	if f.confirmations == 0 {
		return nil, errors.New("--confirmations counts the anchor's own block, so it is at least 1")
	}
	node, err := chain.NewNode(address)
	if err != nil {
		return nil, err
	}
	pin := &chain.Pin{Node: node, ChainID: f.chainID, Confirmations: f.confirmations}
	if err := pin.Account.UnmarshalText([]byte(f.account)); err != nil {
		return nil, fmt.Errorf("--account: %w", err)
	}
	return pin, nil
}
