import { readFileSync } from "node:fs"

/** A process that nobody has reaped yet is dead all the same. It can vanish at any moment, so this takes one look. */
export const isRunning = (pid: number) => {
  try {
    return !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"))
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return false
    throw error
  }
}
