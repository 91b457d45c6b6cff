const posix = /^(PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|TMPDIR|LANG|LC_[A-Z]+|XDG_(CONFIG|DATA|STATE|CACHE)_HOME)$/
const windows = /^(Path|PATHEXT|SystemRoot|ComSpec|TEMP|TMP|USERPROFILE|APPDATA|LOCALAPPDATA)$/

/** Whether an agent gets this variable from the gateway's environment without being given it. */
export const isInherited = (name: string): boolean => posix.test(name) || windows.test(name)

/** All that an agent's process gets: a short allowlist, and what it was given. */
export const environmentFor = (given: Readonly<Record<string, string>>): Record<string, string | undefined> => ({
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => isInherited(name))),
  ...given
})

/** Replaces each value that the agent was given with the name of its variable. */
export const hideValues = (text: string, given: Readonly<Record<string, string>>): string =>
  Object.entries(given)
    .filter(([, value]) => value.length >= 4)
    .sort(([, a], [, b]) => b.length - a.length)
    .reduce((rest, [name, value]) => rest.replaceAll(value, () => `$${name}`), text)
