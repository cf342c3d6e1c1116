// Compares paths.
import { realpath } from 'node:fs/promises'
import { isAbsolute, relative, sep } from 'node:path'

const canonical = (path) => realpath(path).catch(() => path)

export const isSame = async (one, other) => (await canonical(one)) === (await canonical(other))

/** By their names alone. A folder holds itself. */
export function holds(folder, path) {
  const way = relative(folder, path)
  return way.split(sep)[0] !== '..' && !isAbsolute(way)
}
