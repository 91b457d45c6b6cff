const pictures: ReadonlyArray<readonly [start: RegExp, mimeType: string]> = [
  [/^89504e47/, "image/png"],
  [/^ffd8ff/, "image/jpeg"],
  [/^47494638/, "image/gif"],
  [/^52494646.{8}57454250/, "image/webp"]
]

/** The type of a file for which its platform names none. An agent looks at a picture only if its type says that it is one. */
export const typeOfBytes = (bytes: Uint8Array): string => {
  const hex = Array.from(bytes.subarray(0, 12), (byte) => byte.toString(16).padStart(2, "0")).join("")
  return pictures.find(([start]) => start.test(hex))?.[1] ?? "application/octet-stream"
}
