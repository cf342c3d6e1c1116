// The words that open, close and hide a path for each of dsh's sandboxes. Each takes a command line, and gives another.
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { attempt } from '../link/errors.mjs'
import { holds } from '../link/paths.mjs'

const seatbeltText = (path) => `"${path.replace(/[\\"]/g, '\\$&')}"`
const withRule = (argv, rule) => [...argv.slice(0, -1), `${argv.at(-1)} ${rule}`]
const namesIn = (folder) => attempt(() => readdirSync(folder)) ?? []

export const GRANTS = {
  bwrap: (argv, folder) => [...argv, '--bind-try', folder, folder],
  landlock: (argv, folder) => [...argv, '--rw', folder],
  seatbelt: (argv, folder) => withRule(argv, `(allow file-write* (subpath ${seatbeltText(folder)}))`),
}

// Landlock and Windows cannot hide a file.
export const MASKS = {
  bwrap: (argv, path) => [...argv, ...(statSync(path).isDirectory() ? ['--tmpfs'] : ['--ro-bind', '/dev/null']), path],
  seatbelt: (argv, path) => withRule(argv, `(deny file-read* (subpath ${seatbeltText(path)}))`),
}

// Nor can they close a part of a folder that is open.
export const CLOSURES = {
  bwrap: (argv, path) => [...argv, '--ro-bind-try', path, path],
  seatbelt: (argv, path) => withRule(argv, `(deny file-write* (subpath ${seatbeltText(path)}))`),
}

/** For a copy, in which Landlock must leave out each folder that holds the project. */
export function withoutGrantsAbove(argv, path) {
  const opensIt = (at) => argv[at] === '--rw' && holds(argv[at + 1], path)
  return argv.filter((_, at) => !opensIt(at) && !opensIt(at - 1))
}

const REWRITTEN_BY_GIT = ['packed-refs', 'shallow', 'gc.pid', 'gc.log'].flatMap((name) => [name, `${name}.lock`])

/** Lets git lock and replace those files in a worktree's common folder. Other checkouts stay closed, wherever they lie. */
export const GIT_SHARING = {
  // A mount cannot open a name that does not exist yet, so the folder is opened and all that is in it closed again.
  bwrap: (argv, folder) => {
    const present = namesIn(folder).filter((name) => !REWRITTEN_BY_GIT.includes(name))
    const paths = present.map((name) => join(folder, name))
    return paths.reduce(CLOSURES.bwrap, GRANTS.bwrap(argv, folder))
  },
  seatbelt: (argv, folder) => {
    const paths = [...REWRITTEN_BY_GIT, 'packed-refs.new'].map((name) => `(literal ${seatbeltText(join(folder, name))})`)
    return withRule(argv, `(allow file-write* ${paths.join(' ')})`)
  },
}

const DEVICES = {
  bwrap: (argv, path) => [...argv, '--dev-bind-try', path, path],
  landlock: GRANTS.landlock,
}

/** A card's device in /dev/dri also drives the screen, so only those that compute are opened. */
export function withGpus(runner, argv) {
  if (!(runner in DEVICES)) return argv
  const devices = [
    ...namesIn('/dev').filter((name) => /^(nvidia.*|kfd|dxg)$/.test(name)),
    ...namesIn('/dev/dri').flatMap((name) => (name.startsWith('renderD') ? [`dri/${name}`] : [])),
  ]
  return devices.map((name) => `/dev/${name}`).reduce(DEVICES[runner], argv)
}
