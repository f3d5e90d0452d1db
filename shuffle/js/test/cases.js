// Edge cases with the verdict that the protocol gives each. The Go verifier is held to them too.

import { Hand, idOf } from "./dealer.js";
import { Log, MlDsaWitness, sha256, Signer } from "./log.js";

const neighbour = new Log("poker.example/b");
const logLines = `log ${new Log().signer.vkey}\nlog ${neighbour.signer.vkey} https://poker.example/b\n`;
const plainTrust = `${logLines}quorum none\n`;

export const cases = [];

function add(name, want, file, { trust = plainTrust, ...player } = {}) {
  cases.push({ name, want, trust, player, file: typeof file === "string" ? file : JSON.stringify(file, null, 1) });
}

function built(name, want, build, options) {
  const log = new Log();
  add(name, want, build(log, log.hand(2)), options);
}

const HEX = /[0-9a-f]{64}/;
const OTHER = "ab".repeat(32);
for (const [step, from, to, want = "invalid"] of [
  ["commit", /\n/g, "\r\n"], ["commit", "cutcard/v1 commit", ""], ["commit", "commit", "commité"], ["commit", /\n$/, ""],
  ["commit", /$/, "\n"], ["commit", /$/, "context -\n"], ["commit", /$/, `context ${OTHER}\n`, "valid"],
  ["commit", "table t", "table  t"], ["commit", "hand 2", "hand 02"], ["commit", "hand 2", "hand 1"],
  ["commit", "00.000Z", "60.000Z"], ["commit", ".000Z", "Z"], ["commit", "000Z", "000+00:00"], ["commit", "2026-01-01T00", "2025-01-01T24"],
  ["commit", "2026-01-01", "2025-02-29"], ["commit", "2026-01-01", "2024-02-29", "valid"], ["commit", "2026", "0000", "valid"],
  ["commit", "2026", "2027"], ["commit", "standard 1", "standard 0"], ["commit", "standard 1", "standard 2"],
  ["commit", "standard", "Standard"], ["commit", "holdem", "hold em"], ["commit", "1\nlayout holdem", "9\nlayout shoe"],
  ["commit", "1\nlayout holdem", "8\nlayout shoe", "valid"], ["commit", "standard 1", "tarot 99", "undecided"],
  ["commit", "1\nlayout holdem", "99\nlayout stud", "undecided"], ["commit", "standard", "constructor", "undecided"],
  ["commit", "v1", "v2", "undecided"], ["commit", "commit", "commit ", "undecided"], ["commit", "commit", "event"],
  ["commit", /^[^]*$/, `cutcard/v2 commit\n${"x".repeat(16384)}\n`],
  ["deal", "table t", "table T"], ["deal", HEX, OTHER], ["deal", "seat -", `seat ${"0".repeat(64)}`], ["deal", "seat -\n", ""],
  ["deal", /$/, "seat -\n".repeat(21), "valid"], ["deal", /$/, "seat -\n".repeat(22)], ["deal", "00.000Z", "00.001Z"], ["deal", "v1", "v2"],
  ["reveal", "hand 2", "hand 3"], ["reveal", "played", "played x"], ["reveal", "played", "voided"], ["reveal", "played", "voided No"],
  ["reveal", "played", "voided admin", "valid"], ["reveal", "played", "unused x"], ["reveal", "played", "lost x"],
  ["reveal", HEX, OTHER], ["reveal", /[0-9a-f]{64}\n$/, `${OTHER}\n`],
]) {
  built(`${step}: ${from} to ${JSON.stringify(to.slice(0, 40))}, ${to.length} long`, want, (log, records) =>
    log.file({ ...records, [step]: records[step].replace(from, to) }));
}

for (const [want, n, options] of [
  ["valid", 2 ** 53 - 1], ["invalid", 2 ** 53], ["invalid", 0],
  ["valid", 2, { table: "t".repeat(64) }], ["invalid", 2, { table: "t".repeat(65) }], ["invalid", 2, { table: "-t" }],
  ...[["short 1\nlayout omaha", 7], ["spanish 1\nlayout holdem", 21], ["short 8\nlayout shoe", 64]].flatMap(([game, most]) => [
    ["valid", 2, { game, seeds: Array(most).fill("x") }], ["invalid", 2, { game, seeds: Array(most + 1).fill("x") }],
  ]),
  ["valid", 2, { game: "spanish 6\nlayout shoe", seeds: [] }],
]) {
  built(`hand ${n} with ${JSON.stringify(options)}`, want, (log) => log.file(log.hand(n, options)));
}

built("a reveal before its deal", "invalid", (log, { commit, deal, reveal }) => log.file({ commit, reveal, deal }));
built("a deal as the commit", "invalid", (log, { deal }) => log.file({ commit: deal }));
built("played without a deal", "invalid", (log, { commit, reveal }) => log.file({ commit, reveal }));
for (const other of [neighbour, new Log("stranger")]) {
  built(`a deal from ${other.origin}`, "invalid", (log, { commit, deal }) => {
    other.add("filler\n");
    return { commit: log.add(commit), deal: other.add(deal) };
  });
}
built("a fork between commit and reveal", "invalid", (log, records) => {
  const fork = new Log();
  fork.file({ ...records, reveal: "filler\n" });
  return { ...log.file(records), commit: fork.receipt(0) };
});

const log = new Log();
const honest = log.file(log.hand(1));
const { record, proof } = log.receipt(0);
const signature = proof.slice(proof.indexOf("—"));
const spoiled = log.signer.line("something else\n");
const signed = (options) => log.receipt(0, options).proof;
// The last digit before the padding has spare bits, which must be zero.
const loosen = (text) => text.replace(/.(?==\n)/, (digit) => String.fromCharCode(digit.charCodeAt(0) + 1));
for (const [name, text, want = "invalid"] of [
  ["an extra line", proof.replace("\nindex", "\nextra YWJj\nindex"), "open"],
  ["an extra line not in base64", proof.replace("\nindex", "\nextra !\nindex")],
  ["a bad second signature", proof + spoiled, "open"],
  ["a bad first signature", proof.replace(signature, spoiled + signature)],
  ["a bad signature of another trusted log", proof + neighbour.signer.line("something else\n")],
  ["a signature cut short", proof.replace(/.{4}\n$/, "\n")],
  ["100 signatures", proof + "— x AAAAAAA=\n".repeat(99), "open"],
  ["101 signatures", proof + "— x AAAAAAA=\n".repeat(100)],
  ["a signature line with no signature", `${proof}— x AAAAAA==\n`],
  ["a control character in a key's name", `${proof}— x\x01 AAAAAAA=\n`, "unreadable"],
  ["another version", proof.replace("@v1", "@v2")],
  ["another index", proof.replace("index 0", "index 1")],
  ["an index past the end", proof.replace("index 0", "index 4")],
  ["a signed index", proof.replace("index 0", "index +0")],
  ["a hash too many", proof.replace("=\n\n", `=\n${"A".repeat(43)}=\n\n`)],
  ["a hash too few", proof.replace(/.*\n\n/, "\n")],
  ["CR", proof.replace("=\n", "=\r\n"), "unreadable"],
  ["no final newline", proof.slice(0, -1), "unreadable"],
  ["a final empty line", `${proof}\n`, "unreadable"],
  ["loose base64 in the path", loosen(proof)],
  ["loose base64 in a signature", proof.replace(signature, loosen(signature))],
  ["loose base64 in the root", signed({ edit: loosen })],
  ["a leading zero in the size", signed({ edit: (text) => text.replace("\n3\n", "\n03\n") })],
  ["an enormous size", signed({ edit: (text) => text.replace("\n3\n", "\n9223372036854775807\n") })],
  ["an extension line", signed({ edit: (text) => `${text}more\n` })],
  ["an origin with a space", signed({ edit: (text) => `a ${text}` })],
  ["only another trusted log's signature", signed({ signers: [neighbour.signer] })],
]) {
  add(`a proof with ${name}`, want, { commit: { record, proof: text } });
}

const witnesses = Object.fromEntries([..."abcxy"].map((name) => [name, new Signer(`${name}.example`, 4)]));
const witnessLines = logLines + Object.entries(witnesses).map(([name, { vkey }]) => `witness ${name} ${vkey}\n`).join("");
const grouped = { trust: `${witnessLines}group abc 2 a b c\ngroup xy any x y\ngroup both all abc xy\nquorum both\n` };
function cosigned(names) {
  const signers = [log.signer, ...[...names].map((name) => witnesses[name])];
  return { commit: log.receipt(0, { signers }), deal: log.receipt(1, { signers }), reveal: log.receipt(2, { signers }) };
}
for (const [names, want] of Object.entries({ "": "undecided", abc: "undecided", axy: "undecided", aax: "undecided", acy: "valid" })) {
  add(`cosigned by [${names}]`, want, cosigned(names), grouped);
}
for (const step of Object.keys(honest)) add(`only the ${step} lacks a quorum`, "undecided", { ...cosigned("acy"), [step]: honest[step] }, grouped);
add("no quorum and no deal", "invalid", { ...honest, deal: null }, grouped);
add("a bad cosignature", "invalid", { commit: { record, proof: proof + witnesses.a.line("something else\n") } }, grouped);
add("a witness given by its plain vkey", "valid", cosigned("a"), { trust: `${logLines}witness a ${new Signer("a.example").vkey}\nquorum a\n` });
const quantum = new MlDsaWitness("q.example");
const quantumTrust = { trust: `${logLines}witness q ${quantum.vkey}\nquorum q\n` };
add("an ML-DSA-44 witness that cosigned", "open", { commit: log.receipt(0, { signers: [log.signer, quantum] }) }, quantumTrust);
add("an ML-DSA-44 witness that did not", "undecided", honest, quantumTrust);
add("a bad ML-DSA-44 cosignature", "invalid",
  { commit: { record, proof: proof + quantum.line(`${log.origin}\n3\n${"A".repeat(43)}=\n`) } }, quantumTrust);
const namesake = new Signer(log.origin, 4, "a witness");
add("a witness signing for the log", "invalid", { commit: log.receipt(0, { signers: [namesake] }) },
  { trust: `${logLines}witness w ${namesake.vkey}\nquorum w\n` });

for (const [want, trust] of [
  ["valid", `\uFEFF${plainTrust.replaceAll("\n", "\r\n")}`], ["valid", `# ours\n\n\tlog  ${log.signer.vkey} \nquorum none`],
  ...["", "quorum none", logLines, log.signer.vkey, plainTrust.replace("a+", "b+"), logLines + plainTrust, `${plainTrust}quorum none`,
    `${logLines}quorum w`, `${plainTrust}#\0`, `${plainTrust}witness none ${witnesses.a.vkey}`, `${plainTrust}witness a x${witnesses.a.vkey}`,
    `log ${witnesses.a.vkey}\nquorum none`, plainTrust + "#".repeat(256 * 1024),
    ...["group g 2 a a", "group g 0 a", "group g 2 a", "group g all", "group g any none", "group a any b", `witness z ${witnesses.a.vkey}`]
      .map((line) => `${witnessLines}${line}\nquorum none`),
  ].map((text) => ["unreadable", text]),
]) {
  add(`the trust file of ${trust.length} ending ${JSON.stringify(trust.slice(-40))}`, want, honest, { trust });
}

const clean = JSON.stringify(honest, null, 1);
const withMember = (member) => `{${member},${clean.slice(1)}`;
for (const [name, text, want = "unreadable"] of [
  ["saved on Windows", `\uFEFF${clean.replaceAll("\n", "\r\n")}`, "valid"],
  ["with a broken anchor and a wrong-case member", withMember('"anchor": 7, "Deal": 5'), "valid"],
  ["with braces and quotes in a string", withMember('"x": "}\\"{ \\\\", "y": {"commit": 1}'), "valid"],
  ["with a null reveal", { ...honest, reveal: null }, "open"],
  ["with an empty reveal", { ...honest, reveal: {} }, "invalid"],
  ["with a number as its reveal", { ...honest, reveal: 5 }],
  ["with a list as a record", { commit: { record: [record], proof } }],
  ["with two deals", withMember('"deal": null')],
  ["with two deals, one escaped", withMember('"d\\u0065al" : null')],
  ["with an unpaired surrogate", withMember('"x": "\\ud800"')],
  ["with a capital C", clean.replace('"commit"', '"Commit"')],
  ["with an empty commit", { commit: {} }],
  ["that is empty", ""], ["that is a list", "[]"], ["that is null", "null"], ["given twice", clean + clean],
  ["over 1 MiB", clean + " ".repeat(1024 * 1024)],
]) {
  add(`a file ${name}`, want, text);
}

const copied = log.file(log.hand(2, { seeds: ["lucky 7", "lucky 7"] }));
const { commit, reveal } = log.hand(3, { outcome: "unused left" });
for (const [name, file, want, player] of [
  ["once", honest, "valid"], ["once", honest, "valid", { seat: 0 }], ["once", honest, "invalid", { seat: 1 }],
  ["once", honest, "invalid", { seat: 9 }], ["once", honest, "unreadable", { seed: "lucky 7 " }],
  ["twice", copied, "invalid"], ["twice", copied, "valid", { seat: 1 }],
  ["to an unused hand", log.file({ commit, reveal }), "invalid"], ["before the deal", { commit: honest.commit }, "open"],
]) {
  add(`a seed given ${name}, ${JSON.stringify(player)}`, want, file, { seed: "lucky 7", ...player });
}

const SEED = "cd".repeat(32);
const PLEDGE = sha256("cutcard/v2 pledge", Buffer.from(SEED, "hex")).toString("hex");

/** A face-down hand, of which the log signs one record with `from` changed to `to`. */
async function faceDown(kind, from, to) {
  const edit = (step) => (record) => (step === kind ? record.replace(from, to) : record);
  const hand = new Hand(new Log(), 1, [{ pledge: PLEDGE }, {}], { edit: edit("commit") });
  await hand.deal([SEED, undefined], edit("deal"));
  hand.lines.push("seat 0 checks");
  hand.up(3, edit("up"));
  hand.lines.push("seat 1 checks");
  hand.show(0, edit("show"));
  hand.close("played", edit("close"));
  return hand;
}

for (const [kind, from, to, want = "invalid"] of [
  ["commit", "deck", "ref a:1\ndeck", "valid"], ["commit", "deck", "ref -a\ndeck"], ["commit", "deck", `after 0 ${OTHER}\ndeck`],
  ["commit", "layout", "jokers 0\nlayout"], ["commit", "layout", "jokers 17\nlayout"], ["commit", "standard 1", "numbers 52", "valid"],
  ["commit", "standard 1", "numbers 513"], ["commit", "standard 1", "numbers 52\njokers 1"], ["commit", "standard 1", "standard 9"],
  ["commit", "standard 1", "tarot 1\nmore", "undecided"], ["commit", "flop 2", "stud", "undecided"], ["commit", "flop 2", "free 2", "valid"],
  ["commit", "flop 2", "flop 0"], ["commit", "flop 2", "flop 02"], ["commit", "flop 2", "flop 24"], ["commit", "seat - -\n", ""],
  ["commit", "context", `escrow ${OTHER}\ncontext`], ["commit", "v2 commit", "v2 shuffle", "undecided"], ["commit", "2026", "2027"],
  ["deal", SEED, OTHER], ["deal", "seed -", `seed ${SEED}`], ["deal", "seed -\n", ""], ["deal", "after 0", "after 1"], ["deal", "table t", "table u"],
  ["deal", /$/, `context ${OTHER}\n`, "valid"],
  ["up", "draw 1", "draw 2"], ["up", "up 4 3", "up 5 3"], ["up", "up 4 3", "up 4 0"], ["up", "up 4 3", "up 4 49"], ["up", "up 4 3\n", ""],
  ["up", "up 4 3", "up 4 1\nup 5 2", "valid"], ["up", "up 4 3", "up 4 3\ndown 7 1 -"], ["up", "up 4 3", `up 4 ${"9".repeat(30)}`],
  ["up", /context .*\n/, "", "valid"], ["up", /context .*/, `context ${OTHER}`], ["up", "v2 draw", "v2 peek"], ["up", "after 1", "after 0"],
  ["show", "show 0 2", "show 0 2\nshow 1 1"], ["show", "show 0 2", "show 4 1"], ["show", "show 0 2", "show 7 1"],
  ["show", /context .*/, `context ${sha256("").toString("hex")}`],
  ["close", "played", "voided x", "valid"], ["close", "played", "unused x"], ["close", "played", "voided x\nmissing 0"],
  ["close", "played", `played\nescrow ${"ab".repeat(80)}`], ["close", "after 3", "after 4"], ["close", /context .*\n/, "", "valid"],
]) {
  const hand = await faceDown(kind, from, to);
  add(`face down, ${kind}: ${from} to ${JSON.stringify(to)}`, want, { ...hand.records(), history: hand.history });
}

const shown = await faceDown();
const whole = shown.file();
for (const [name, want, change, player] of [
  ["nothing changed", "valid", {}], ["null members", "valid", { locks: null, cards: null, history: null }],
  ["no proof", "invalid", { proof: undefined }], ["no steps", "invalid", { steps: [] }], ["no locks", "invalid", { locks: undefined }],
  ["no cards", "undecided", { cards: [] }], ["a card twice", "invalid", { cards: [...whole.cards, whole.cards[0]] }],
  ["a hole card", "valid", { cards: [...whole.cards, shown.open(2)] }], ["an undealt card", "invalid", { cards: [...whole.cards, shown.open(7)] }],
  ["a card below the deck", "invalid", { cards: [{ ...whole.cards[0], position: -1 }] }],
  ["a short salt", "unreadable", { cards: [{ ...whole.cards[0], salt: "ab" }] }],
  ["locks cut short", "invalid", { locks: whole.locks.slice(0, 64) }], ["locks not in base64", "unreadable", { locks: "!" }],
  ["empty locks", "invalid", { locks: "", cards: [] }], ["an empty history", "invalid", { history: "" }], ["a line too many", "invalid", { history: `${whole.history}more\n` }],
  ["a history with CRLF", "unreadable", { history: whole.history.replaceAll("\n", "\r\n") }],
  ["the seed and its commit", "valid", {}, { seed: `0x${SEED}`, seat: 0, commit: idOf(whole.commit.record) }],
  ["the seed at another seat", "invalid", {}, { seed: SEED, seat: 1 }], ["another seed", "invalid", {}, { seed: OTHER }],
  ["another commit", "invalid", {}, { seed: SEED, commit: OTHER }], ["the pledge as the seed", "unreadable", {}, { seed: PLEDGE }],
  ["the seed as the commit", "unreadable", {}, { seed: SEED, commit: SEED }],
  ["the two swapped", "unreadable", {}, { seed: idOf(whole.commit.record), commit: SEED }],
  ["a slip in the seed, and another commit", "invalid", {}, { seed: PLEDGE, commit: OTHER }],
]) {
  add(`a face-down file with ${name}`, want, { ...whole, ...change }, player);
}

const undealt = new Hand(new Log(), 1, [{ pledge: PLEDGE }, {}]);
undealt.close("unused late");
add("a seed pledged to a hand that was never dealt", "undecided", undealt.file(), { seed: SEED });
