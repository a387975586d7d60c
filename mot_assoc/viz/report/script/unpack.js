// The page's data, and its columns as `packing.py` stored them.

export const data = JSON.parse(document.getElementById("data").textContent);

async function column([place, lag]) {
  const text = atob(data.blobs[place]), packed = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer()), count = bytes.length / 4;
  const values = new Int32Array(count);
  for (let at = 0; at < count; at++) {
    const folded = bytes[at] | (bytes[count + at] << 8) | (bytes[2 * count + at] << 16) | (bytes[3 * count + at] << 24);
    values[at] = ((folded >>> 1) ^ -(folded & 1)) + (at < lag ? 0 : values[at - lag]);
  }
  return values;
}

/** The table, with these of its columns unpacked. */
export async function withColumns(table, names) {
  const columns = await Promise.all(names.map(async (name) => [name, await column(table[name])]));
  return { ...table, ...Object.fromEntries(columns) };
}
