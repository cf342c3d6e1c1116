// Compares paths.
import { readlinkSync, realpathSync } from 'node:fs'
import { realpath } from 'node:fs/promises'
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import { attempt } from './errors.mjs'

const canonical = (path) => realpath(path).catch(() => path)

export const isSame = async (one, other) => (await canonical(one)) === (await canonical(other))

/** By their names alone. A folder holds itself. */
export function holds(folder, path) {
  const way = relative(folder, path)
  return way.split(sep)[0] !== '..' && !isAbsolute(way)
}

/** Where a write to this path would land. Unlike `realpath`, it follows a link whose target does not exist yet. */
export function landingPlace(path, linksLeft = 40) {
  const real = attempt(() => realpathSync.native(path))
  if (real || dirname(path) === path) return real ?? path
  const place = join(landingPlace(dirname(path), linksLeft), basename(path))
  const target = linksLeft > 0 && attempt(() => readlinkSync(place))
  return target ? landingPlace(resolve(dirname(place), target), linksLeft - 1) : place
}
