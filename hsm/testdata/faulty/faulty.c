// A PKCS#11 library for tests. It passes calls to a real one, and misbehaves
// as told. It uses three files in the folder that holds it:
//
//   real.so   a link to the real library
//   faults    one fault a line, read at every call; replace it by renaming
//   events    gets a line for each login, signature, hang and finalize
//
// Faults:
//
//   delay=MS        each Ed25519 signature takes MS milliseconds longer
//   login-delay=MS  and so does each login
//   hang[=C_Name]   every call, or that one, waits until the fault is lifted
//   fail[=C_Name]   every call, or that one, gives CKR_DEVICE_ERROR
//   wedge           a C_Sign begun now waits, even after this, until "release"
//   absent          the token is gone, and stays gone until C_Finalize
//   drops=N         all sessions are lost whenever N changes
//   corrupt         Ed25519 signatures have a wrong bit
//   corrupt-hmac    each HMAC is wrong in a new way
//   also=A:B        every second Ed25519 signature that is A, in hex, becomes B, as if it were randomised
//   no-ed25519, no-hmac   the mechanisms are neither listed nor accepted
//   needs=PATH      C_Initialize fails unless it can read that file
//   wrap-ed25519    Ed25519 keys made now can be wrapped and unwrapped, as SoftHSM 2.6's cannot
//   refuse-pin, final-try, locked, logged-in, nul-labels, no-data-objects,
//   raw-point, bit-string-point, one-by-one
//   yubihsm, nethsm, nshield, luna     what docs/reference/hsm.md says of that device
//
// Build it with the headers of github.com/miekg/pkcs11 on the include path.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pkcs11go.h"

enum { EDWARDS_KEY = 0x40, EDWARDS_GEN = 0x1055, EDDSA = 0x1057 };
#define LUNA_KEY 0x80000012UL
#define LUNA_GEN 0x80000C01UL
#define LUNA_SIGN 0x80000C03UL
#define OID "\x06\x03\x2b\x65\x70"
#define MAX_TEMPLATE 32

static CK_FUNCTION_LIST wrapped, *real;
static char faults_path[PATH_MAX];
static int events;
static atomic_int inside, absent;
static atomic_long drops, garbled;
static atomic_ulong last_slot;
static _Thread_local char faults[1024];

static void note(const char *event) { dprintf(events, "%s\n", event); }

static void read_faults(void) {
	int fd = open(faults_path, O_RDONLY | O_CLOEXEC);
	ssize_t n = fd < 0 ? 0 : read(fd, faults + 1, sizeof faults - 3);
	if (fd >= 0) close(fd);
	faults[0] = '\n';
	strcpy(faults + 1 + (n > 0 ? n : 0), "\n");
}

// line finds the line that begins with name and rest, and returns what follows.
static const char *line(const char *name, const char *rest) {
	char wanted[192];
	int n = snprintf(wanted, sizeof wanted, "\n%s%s", name, rest);
	const char *found = strstr(faults, wanted);
	return found ? found + n : NULL;
}

static int on(const char *name) { return line(name, "\n") != NULL; }

static int on_for(const char *name, const char *function) {
	char rest[64];
	snprintf(rest, sizeof rest, "=%s\n", function);
	return on(name) || line(name, rest);
}

static long number(const char *name) {
	const char *value = line(name, "=");
	return value ? atol(value) : 0;
}

static void pause_briefly(void) {
	usleep(10000);
	read_faults();
}

// enter applies the faults that any call can meet.
static CK_RV enter(const char *function) {
	inside++;
	read_faults();
	if (on_for("hang", function)) note("hang");
	while (on_for("hang", function)) pause_briefly();
	long now = number("drops");
	if (atomic_exchange(&drops, now) != now) real->C_CloseAllSessions(last_slot);
	if (on("absent")) absent = 1;
	return on_for("fail", function) ? CKR_DEVICE_ERROR : CKR_OK;
}

static CK_RV leave(CK_RV rv) {
	inside--;
	return rv;
}

// ENTER begins a call that needs the token.
#define ENTER() \
	CK_RV rv = enter(__func__ + strlen("faulty_")); \
	if (rv == CKR_OK && absent) rv = CKR_DEVICE_REMOVED; \
	if (rv != CKR_OK) return leave(rv)

#define PASS(name, parameters, arguments) \
	static CK_RV faulty_##name parameters { ENTER(); return leave(real->name arguments); }

PASS(C_CloseSession, (CK_SESSION_HANDLE s), (s))
PASS(C_FindObjectsInit, (CK_SESSION_HANDLE s, CK_ATTRIBUTE *t, CK_ULONG n), (s, t, n))
PASS(C_FindObjectsFinal, (CK_SESSION_HANDLE s), (s))

static CK_RV faulty_C_Initialize(void *arguments) {
	CK_RV rv = enter("C_Initialize");
	const char *needed = line("needs", "=");
	if (needed) {
		int fd = open(strndupa(needed, strcspn(needed, "\n")), O_RDONLY | O_CLOEXEC);
		if (fd < 0) return leave(CKR_GENERAL_ERROR);
		close(fd);
	}
	return leave(rv == CKR_OK ? real->C_Initialize(arguments) : rv);
}

static CK_RV faulty_C_Finalize(void *reserved) {
	note(inside ? "finalize-while-busy" : "finalize");
	enter("C_Finalize");
	absent = 0;
	return leave(real->C_Finalize(reserved));
}

static CK_RV faulty_C_GetSlotList(CK_BBOOL present, CK_SLOT_ID *slots, CK_ULONG *count) {
	CK_RV rv = enter("C_GetSlotList");
	if (rv != CKR_OK) return leave(rv);
	if (!absent) return leave(real->C_GetSlotList(present, slots, count));
	*count = 0;
	return leave(CKR_OK);
}

static CK_RV faulty_C_GetTokenInfo(CK_SLOT_ID slot, CK_TOKEN_INFO *info) {
	ENTER();
	if ((rv = real->C_GetTokenInfo(slot, info)) != CKR_OK) return leave(rv);
	if (on("final-try")) info->flags |= CKF_USER_PIN_FINAL_TRY;
	if (on("locked")) info->flags |= CKF_USER_PIN_LOCKED;
	for (int i = sizeof info->label - 1; on("nul-labels") && i >= 0 && info->label[i] == ' '; i--) info->label[i] = 0;
	return leave(CKR_OK);
}

static int withheld(CK_MECHANISM_TYPE m) {
	return ((on("no-hmac") || on("nethsm")) && m == CKM_SHA256_HMAC) || (on("no-ed25519") && (m == EDDSA || m == EDWARDS_GEN));
}

static CK_RV faulty_C_GetMechanismList(CK_SLOT_ID slot, CK_MECHANISM_TYPE *list, CK_ULONG *count) {
	ENTER();
	rv = real->C_GetMechanismList(slot, list, count);
	for (CK_ULONG i = 0; rv == CKR_OK && list && i < *count; i++) {
		if (withheld(list[i])) list[i] = CKM_VENDOR_DEFINED;
		if (on("luna") && list[i] == EDDSA) list[i] = LUNA_SIGN;
		if (on("luna") && list[i] == EDWARDS_GEN) list[i] = LUNA_GEN;
	}
	return leave(rv);
}

static CK_RV faulty_C_OpenSession(CK_SLOT_ID slot, CK_FLAGS flags, void *app, CK_NOTIFY notify, CK_SESSION_HANDLE *s) {
	ENTER();
	last_slot = slot;
	return leave(real->C_OpenSession(slot, flags, app, notify, s));
}

static CK_RV faulty_C_Login(CK_SESSION_HANDLE s, CK_USER_TYPE user, CK_UTF8CHAR *pin, CK_ULONG length) {
	note("login");
	ENTER();
	if (number("login-delay")) usleep(1000 * number("login-delay"));
	if (on("refuse-pin")) return leave(CKR_PIN_INCORRECT);
	rv = real->C_Login(s, user, pin, length);
	return leave(rv == CKR_OK && on("logged-in") ? CKR_USER_ALREADY_LOGGED_IN : rv);
}

static CK_RV faulty_C_FindObjects(CK_SESSION_HANDLE s, CK_OBJECT_HANDLE *found, CK_ULONG max, CK_ULONG *count) {
	ENTER();
	return leave(real->C_FindObjects(s, found, on("one-by-one") ? 1 : max, count));
}

static CK_RV faulty_C_GetAttributeValue(CK_SESSION_HANDLE s, CK_OBJECT_HANDLE object, CK_ATTRIBUTE *t, CK_ULONG n) {
	ENTER();
	// To be wrapped here, SoftHSM's keys are not sensitive, and only this library says that they are.
	if (n == 1 && t->pValue && on("wrap-ed25519") && (t->type == CKA_SENSITIVE || t->type == CKA_ALWAYS_SENSITIVE)) {
		*(CK_BBOOL *)t->pValue = CK_TRUE;
		return leave(CKR_OK);
	}
	if (n != 1 || t->type != CKA_EC_POINT || !(on("raw-point") || on("bit-string-point")))
		return leave(real->C_GetAttributeValue(s, object, t, n));
	CK_BYTE point[35];
	CK_ATTRIBUTE der = {CKA_EC_POINT, point + 1, 34};
	if ((rv = real->C_GetAttributeValue(s, object, &der, 1)) != CKR_OK) return leave(rv);
	memcpy(point, "\x03\x21\x00", 3);
	t->ulValueLen = on("raw-point") ? 32 : 35;
	if (t->pValue) memcpy(t->pValue, point + 35 - t->ulValueLen, t->ulValueLen);
	return leave(CKR_OK);
}

static CK_ATTRIBUTE *attribute(CK_ATTRIBUTE *t, CK_ULONG n, CK_ATTRIBUTE_TYPE type) {
	for (CK_ULONG i = 0; i < n; i++)
		if (t[i].type == type) return &t[i];
	return NULL;
}

static int holds(CK_ATTRIBUTE *a, const char *text) {
	return a && a->ulValueLen == strlen(text) && !memcmp(a->pValue, text, a->ulValueLen);
}

// retype turns a vendor's key type into SoftHSM's, and reports whether it was there.
static int retype(CK_ATTRIBUTE *t, CK_ULONG n, CK_ULONG vendor, CK_ULONG softhsm) {
	CK_ATTRIBUTE *a = attribute(t, n, CKA_KEY_TYPE);
	if (!a || *(CK_ULONG *)a->pValue != vendor) return 0;
	*(CK_ULONG *)a->pValue = softhsm;
	return 1;
}

static CK_RV faulty_C_CreateObject(CK_SESSION_HANDLE s, CK_ATTRIBUTE *t, CK_ULONG n, CK_OBJECT_HANDLE *object) {
	ENTER();
	return leave(on("no-data-objects") ? CKR_ATTRIBUTE_VALUE_INVALID : real->C_CreateObject(s, t, n, object));
}

static CK_RV faulty_C_GenerateKeyPair(CK_SESSION_HANDLE s, CK_MECHANISM *m, CK_ATTRIBUTE *pub, CK_ULONG npub,
                                      CK_ATTRIBUTE *priv, CK_ULONG npriv, CK_OBJECT_HANDLE *hpub, CK_OBJECT_HANDLE *hpriv) {
	ENTER();
	CK_MECHANISM mechanism = *m;
	CK_ATTRIBUTE *curve = attribute(pub, npub, CKA_EC_PARAMS);
	if ((on("yubihsm") && !holds(curve, "\x13\x0c" "edwards25519")) || (on("nethsm") && !holds(curve, OID)) ||
	    (on("nshield") && !holds(curve, "\x13\x0a" "curve25519")))
		return leave(CKR_CURVE_NOT_SUPPORTED);
	if (withheld(m->mechanism)) return leave(CKR_MECHANISM_INVALID);
	CK_ATTRIBUTE *sensitive = attribute(priv, npriv, CKA_SENSITIVE);
	if (sensitive && on("wrap-ed25519")) *(CK_BBOOL *)sensitive->pValue = CK_FALSE;
	if (on("nshield")) *curve = (CK_ATTRIBUTE){CKA_EC_PARAMS, OID, strlen(OID)};
	if (on("luna")) {
		if (m->mechanism != LUNA_GEN) return leave(CKR_MECHANISM_INVALID);
		if (!retype(pub, npub, LUNA_KEY, EDWARDS_KEY) || !retype(priv, npriv, LUNA_KEY, EDWARDS_KEY))
			return leave(CKR_TEMPLATE_INCONSISTENT);
		mechanism.mechanism = EDWARDS_GEN;
	}
	return leave(real->C_GenerateKeyPair(s, &mechanism, pub, npub, priv, npriv, hpub, hpriv));
}

static CK_RV faulty_C_GenerateKey(CK_SESSION_HANDLE s, CK_MECHANISM *m, CK_ATTRIBUTE *t, CK_ULONG n, CK_OBJECT_HANDLE *key) {
	ENTER();
	if (!on("yubihsm")) return leave(real->C_GenerateKey(s, m, t, n, key));
	CK_ATTRIBUTE *label = attribute(t, n, CKA_LABEL);
	if (attribute(t, n, CKA_VALUE_LEN)) return leave(CKR_ATTRIBUTE_TYPE_INVALID);
	if (n >= MAX_TEMPLATE || (label && label->ulValueLen > 40) || !retype(t, n, CKK_SHA256_HMAC, CKK_GENERIC_SECRET))
		return leave(CKR_TEMPLATE_INCONSISTENT);
	CK_ULONG length = 32;
	CK_ATTRIBUTE longer[MAX_TEMPLATE] = {{CKA_VALUE_LEN, &length, sizeof length}};
	memcpy(longer + 1, t, n * sizeof *t);
	return leave(real->C_GenerateKey(s, m, longer, n + 1, key));
}

static CK_RV faulty_C_SignInit(CK_SESSION_HANDLE s, CK_MECHANISM *m, CK_OBJECT_HANDLE key) {
	ENTER();
	CK_MECHANISM mechanism = *m;
	if (withheld(m->mechanism)) return leave(CKR_MECHANISM_INVALID);
	if (on("nshield") && m->mechanism == CKM_SHA256_HMAC) return leave(CKR_KEY_TYPE_INCONSISTENT);
	if (on("luna") && m->mechanism == EDDSA) return leave(CKR_MECHANISM_INVALID);
	if (on("luna") && m->mechanism == LUNA_SIGN) mechanism.mechanism = EDDSA;
	return leave(real->C_SignInit(s, &mechanism, key));
}

static void alternate(CK_BYTE *signature) {
	char hex[2 * 64 + 3] = "=";
	for (int i = 0; i < 64; i++) sprintf(hex + 1 + 2 * i, "%02x:", signature[i]);
	const char *other = line("also", hex);
	if (!other || garbled++ % 2) return;
	for (int i = 0; i < 64; i++) sscanf(other + 2 * i, "%2hhx", &signature[i]);
}

static CK_RV faulty_C_Sign(CK_SESSION_HANDLE s, CK_BYTE *message, CK_ULONG length, CK_BYTE *out, CK_ULONG *size) {
	ENTER();
	if (on("wedge")) {
		note("hang");
		while (!on("release")) pause_briefly();
	}
	rv = real->C_Sign(s, message, length, out, size);
	if (rv != CKR_OK || !out) return leave(rv); // With no buffer, it only asks for the size.
	if (*size == 64) {
		note("signature");
		if (number("delay")) usleep(1000 * number("delay"));
		if (on("corrupt")) out[40] ^= 1;
		alternate(out);
	} else if (on("corrupt-hmac")) {
		out[0] ^= 1 + garbled++ % 255;
	}
	return leave(CKR_OK);
}

static CK_OBJECT_CLASS secret_class = CKO_SECRET_KEY;
static CK_KEY_TYPE generic = CKK_GENERIC_SECRET;
static CK_BBOOL yes = CK_TRUE, no = CK_FALSE;
#define CARRIER \
	{CKA_CLASS, &secret_class, sizeof secret_class}, {CKA_KEY_TYPE, &generic, sizeof generic}, \
	{CKA_EXTRACTABLE, &yes, 1}, {CKA_SENSITIVE, &no, 1}

// An Ed25519 key travels as a generic secret, which SoftHSM does wrap. It gives the seed only of an extractable key.
static CK_RV faulty_C_WrapKey(CK_SESSION_HANDLE s, CK_MECHANISM *m, CK_OBJECT_HANDLE under, CK_OBJECT_HANDLE key,
                              CK_BYTE *out, CK_ULONG *size) {
	ENTER();
	CK_BYTE seed[64];
	CK_ATTRIBUTE carrier[] = {{CKA_VALUE, seed, sizeof seed}, CARRIER};
	if (on("wrap-ed25519") && real->C_GetAttributeValue(s, key, carrier, 1) == CKR_OK)
		rv = real->C_CreateObject(s, carrier, sizeof carrier / sizeof *carrier, &key);
	return leave(rv == CKR_OK ? real->C_WrapKey(s, m, under, key, out, size) : rv);
}

static CK_RV faulty_C_UnwrapKey(CK_SESSION_HANDLE s, CK_MECHANISM *m, CK_OBJECT_HANDLE under, CK_BYTE *in, CK_ULONG size,
                                CK_ATTRIBUTE *t, CK_ULONG n, CK_OBJECT_HANDLE *key) {
	ENTER();
	if (!on("wrap-ed25519") || n + 2 > MAX_TEMPLATE || !retype(t, n, EDWARDS_KEY, EDWARDS_KEY))
		return leave(real->C_UnwrapKey(s, m, under, in, size, t, n, key));
	CK_BYTE seed[64];
	CK_ATTRIBUTE carrier[] = {CARRIER}, whole[MAX_TEMPLATE] = {{CKA_VALUE, seed, sizeof seed}, {CKA_EC_PARAMS, OID, strlen(OID)}};
	memcpy(whole + 2, t, n * sizeof *t);
	rv = real->C_UnwrapKey(s, m, under, in, size, carrier, sizeof carrier / sizeof *carrier, key);
	if (rv == CKR_OK) rv = real->C_GetAttributeValue(s, *key, whole, 1);
	return leave(rv == CKR_OK ? real->C_CreateObject(s, whole, n + 2, key) : rv);
}

// load opens its files now, since a sandbox may later forbid it.
static int load(void) {
	Dl_info self;
	char path[PATH_MAX], resolved[PATH_MAX];
	if (!dladdr(&wrapped, &self) || !realpath(self.dli_fname, resolved)) return 0;
	const char *dir = dirname(resolved);
	snprintf(faults_path, sizeof faults_path, "%s/faults", dir);
	snprintf(path, sizeof path, "%s/events", dir);
	events = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	snprintf(path, sizeof path, "%s/real.so", dir);
	void *library = dlopen(path, RTLD_NOW);
	CK_C_GetFunctionList list = library ? (CK_C_GetFunctionList)dlsym(library, "C_GetFunctionList") : NULL;
	return list && list(&real) == CKR_OK;
}

CK_RV C_GetFunctionList(CK_FUNCTION_LIST **list) {
	if (!real && !load()) {
		fputs("faulty: cannot load real.so from this library's folder\n", stderr);
		abort();
	}
	wrapped = *real;
#define WRAP(name) wrapped.name = faulty_##name
	WRAP(C_Initialize), WRAP(C_Finalize), WRAP(C_GetSlotList), WRAP(C_GetTokenInfo), WRAP(C_GetMechanismList);
	WRAP(C_OpenSession), WRAP(C_CloseSession), WRAP(C_Login);
	WRAP(C_FindObjectsInit), WRAP(C_FindObjects), WRAP(C_FindObjectsFinal), WRAP(C_GetAttributeValue);
	WRAP(C_CreateObject), WRAP(C_GenerateKeyPair), WRAP(C_GenerateKey), WRAP(C_SignInit), WRAP(C_Sign);
	WRAP(C_WrapKey), WRAP(C_UnwrapKey);
	*list = &wrapped;
	return CKR_OK;
}
