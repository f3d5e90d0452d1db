import { download } from "./dom";
import { type Keyring, type Saved, today } from "./keyring";
import { assetNamed, fetchAsset } from "./net";

function dataURL(content: ArrayBuffer): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = (): void => {
      resolve(reader.result as string);
    };
    reader.onerror = (): void => {
      reject(new Error("the engine could not be copied"));
    };
    reader.readAsDataURL(new Blob([content], { type: "application/wasm" }));
  });
}

/** Fills the two blanks of the built shell. Neither value can hold a quote or a bracket. */
export async function saveOffline(keyring: Keyring): Promise<void> {
  const [shell, wasm] = await Promise.all([fetchAsset(assetNamed("shell")), fetchAsset(assetNamed("engine"))]);
  const engine = await dataURL(await wasm.arrayBuffer());
  const saved: Saved = {
    text: keyring.inUse?.text ?? "",
    since: today(),
    from: keyring.pinned ? "your own pin" : new URL(".", location.href).href,
  };
  const html = (await shell.text()).replace("@SAVED@", () => encodeURIComponent(JSON.stringify(saved))).replace("@ENGINE@", () => engine);
  download("cutcard-verifier.html", html);
}
