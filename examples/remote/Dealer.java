import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Duration;
import java.util.Base64;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.TrustManagerFactory;

/**
 * Deals one hand of hold'em from another host, over mutual TLS, with Java's standard library.
 *
 * <pre>java Dealer.java URL KEYS TABLE HAND >hand.json</pre>
 *
 * KEYS is a folder with own.pem, own.crt and peers.crt. See docs/engineer/remote.md.
 */
public class Dealer {
    private static final int ATTEMPTS = 30;
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    private final HttpClient client;

    Dealer(Path keys) throws IOException, GeneralSecurityException {
        // The client checks that the certificate names the host.
        client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).sslContext(tls(keys)).build();
    }

    public static void main(String[] args) throws Exception {
        if (args.length != 4) {
            System.err.println("usage: java Dealer.java URL KEYS TABLE HAND");
            System.exit(2);
        }
        var dealer = new Dealer(Path.of(args[1]));
        var table = URLEncoder.encode(args[2], StandardCharsets.UTF_8);
        var hand = URI.create(args[0]).resolve("/v1/tables/" + table + "/hands/" + Long.parseLong(args[3]));

        dealer.post(hand + "/commit", "{}");
        // Send each player the commit's receipt, and collect their seeds. Put real ones in with a JSON library.
        var deal = dealer.post(hand + "/deal", "{\"seats\":[{\"seed\":\"lucky 7\"},{}]}");
        // Send each player the deal's receipt and their own cards, and take the bets.
        var board = deal.split("\"board\":\\[")[1].split("]")[0];
        System.err.println("board: " + board.replace("\"", "").replace(',', ' '));
        dealer.post(hand + "/reveal", "{}");
        System.out.print(dealer.send(HttpRequest.newBuilder(hand)));
    }

    String post(String url, String json) throws IOException, InterruptedException {
        return send(HttpRequest.newBuilder(URI.create(url)).POST(HttpRequest.BodyPublishers.ofString(json)));
    }

    /** Sends the same request until it is answered. A repeat never draws again. */
    String send(HttpRequest.Builder request) throws IOException, InterruptedException {
        IOException failure = null;
        for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
            try {
                var response = client.send(request.timeout(TIMEOUT).build(), HttpResponse.BodyHandlers.ofString());
                int status = response.statusCode();
                if (status == 200) {
                    return response.body();
                }
                if (status != 429 && status != 503) {
                    throw new IllegalStateException(status + ": " + response.body());
                }
                failure = new IOException(status + ": " + response.body());
            } catch (IOException lost) {
                if (lost instanceof SSLHandshakeException && refusesCertificate(lost)) {
                    throw lost;
                }
                failure = lost;
            }
            Thread.sleep(1000);
        }
        throw failure;
    }

    private static boolean refusesCertificate(Throwable failure) {
        return failure != null
                && (failure instanceof GeneralSecurityException || refusesCertificate(failure.getCause()));
    }

    /** Shows the key in own.pem, and trusts peers.crt alone. */
    private static SSLContext tls(Path keys) throws IOException, GeneralSecurityException {
        var password = new char[0]; // These key stores exist only in memory.
        var own = certificates(keys.resolve("own.crt"));
        var pkcs8 = Files.readString(keys.resolve("own.pem")).split("-----(BEGIN|END) PRIVATE KEY-----")[1];
        var key = KeyFactory.getInstance(own[0].getPublicKey().getAlgorithm())
                .generatePrivate(new PKCS8EncodedKeySpec(Base64.getMimeDecoder().decode(pkcs8)));
        var identity = emptyStore();
        identity.setKeyEntry("own", key, password, own);
        var keyManagers = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        keyManagers.init(identity, password);

        var peers = emptyStore();
        for (var peer : certificates(keys.resolve("peers.crt"))) {
            peers.setCertificateEntry("peer " + peers.size(), peer);
        }
        var trustManagers = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trustManagers.init(peers);

        var context = SSLContext.getInstance("TLSv1.3");
        context.init(keyManagers.getKeyManagers(), trustManagers.getTrustManagers(), null);
        return context;
    }

    private static Certificate[] certificates(Path file) throws IOException, GeneralSecurityException {
        try (var pem = Files.newInputStream(file)) {
            return CertificateFactory.getInstance("X.509").generateCertificates(pem).toArray(Certificate[]::new);
        }
    }

    private static KeyStore emptyStore() throws IOException, GeneralSecurityException {
        var store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        return store;
    }
}
