/** The files of the chat pane, in both directions. */
import { useEffect, useState } from "preact/hooks"
import type { Upload } from "../src/layers/channels/web/Files.js"
import type { LineFile } from "../src/layers/channels/web/Transcript.js"
import { urlOf } from "./Gateway.js"

const dataUrlOf = (blob: Blob) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve(typeof reader.result === "string" ? reader.result : "")
    reader.onerror = () => reject(reader.error)
    reader.readAsDataURL(blob)
  })

/** In base64 this is just below the default of `limits.webhookBytes`. */
const [mostBytes, mostFiles] = [3_000_000, 10]

/** Why these files cannot go with one message. */
export const tooMuch = (files: ReadonlyArray<File>): string | undefined =>
  files.length > mostFiles || files.reduce((sum, { size }) => sum + size, 0) > mostBytes
    ? "A message can have up to 10 files, of 3 MB in all."
    : undefined

export const uploadOf = async (file: File): Promise<Upload> => ({
  name: file.name,
  mimeType: file.type,
  base64: (await dataUrlOf(file)).replace(/^[^,]*,?/, "")
})

/** The page's policy loads pictures only from data, so one is fetched and then shown as that. */
const Picture = ({ url, name }: { url: string; name: string }) => {
  const [source, setSource] = useState<string>()
  useEffect(() => {
    const load = async () => {
      const response = await fetch(url)
      if (response.ok) setSource(await dataUrlOf(await response.blob()))
    }
    // Its name is still there as a link.
    load().catch(() => {})
  }, [url])
  return source ? <img src={source} alt={name} /> : null
}

export const FileView = ({ of: { name, mimeType = "", path }, webhook }: { of: LineFile; webhook: string }) => {
  if (path === undefined) return <span class="file">{name}</span>
  const url = urlOf(webhook + path)
  return (
    <a class="file" href={url} target="_blank" rel="noopener noreferrer">
      {/^image\/(png|jpeg|gif|webp)$/.test(mimeType) && <Picture url={url} name={name} />}
      {name}
    </a>
  )
}
