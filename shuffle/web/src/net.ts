// Every request that the page makes. All are to its own folder.

/** A file that index.html names. In the offline copy its URL holds the data. */
export interface Asset {
  url: string;
  integrity: string;
}

const PATIENCE_MS = 30_000;

export function metaNamed(name: string): HTMLMetaElement | null {
  return document.querySelector(`meta[name="cutcard-${name}"]`);
}

export const offline: boolean = metaNamed("saved") !== null;

export function assetNamed(name: string): Asset {
  const meta = metaNamed(name);
  if (!meta?.dataset.integrity) throw new Error(`the page does not name its ${name}`);
  return { url: meta.content, integrity: meta.dataset.integrity };
}

export async function fetchAsset(asset: Asset): Promise<Response> {
  return accepted(await fetch(asset.url, { integrity: asset.integrity }));
}

/** Returns about the first `limit` bytes of a file, or nothing if the site has none. */
export async function fetchFile(path: string, limit: number): Promise<Uint8Array | undefined> {
  const response = await fetch(path, { cache: "no-cache", signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.status === 404) return undefined;
  const reader = accepted(response).body?.getReader();
  const chunks: BlobPart[] = [];
  for (let size = 0; reader && size < limit; ) {
    const { value } = await reader.read();
    if (!value) break;
    chunks.push(value);
    size += value.length;
  }
  await reader?.cancel();
  return bytesOf(new Blob(chunks), limit);
}

export async function bytesOf(blob: Blob, limit: number): Promise<Uint8Array> {
  return new Uint8Array(await blob.slice(0, limit).arrayBuffer());
}

function accepted(response: Response): Response {
  if (!response.ok) throw new Error(`the site answered with status ${String(response.status)}`);
  return response;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
