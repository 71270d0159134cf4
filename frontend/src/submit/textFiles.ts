const MAX_BYTES = 2 ** 20;

/** The text of a YAML or JSON file, with any line endings. */
export async function readTextFile(file: File): Promise<string> {
  if (file.size > MAX_BYTES) throw new Error(`${file.name} is over 1 MiB, which is too large for a configuration.`);
  const text = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader(); // Unlike File.text, it heeds a byte order mark, and so reads UTF-16 too.
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });
  if (text.includes("\uFFFD") || text.includes("\0")) {
    throw new Error(`${file.name} is not text in UTF-8. Save it as UTF-8, and choose it again.`);
  }
  return text.replace(/\r\n?/g, "\n");
}
