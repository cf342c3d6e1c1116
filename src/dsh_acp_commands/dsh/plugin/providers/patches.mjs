// The user's patch files, as far as they set providers up. dsh reads them only at its start, and never `dsh web`'s.
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { attempt } from '../link/errors.mjs'
import { announce, modules, overlays, rows, service } from '../services.mjs'

/** @import { Method, PatchFile } from '../link/types.js' */

const ROW = 'llm-pi-ai'

const inHome = (...parts) => join(service('profileContext').home, ...parts, 'cordis.patch.yml')
const ownFiles = () => [service('profileContext').patchPath, inHome()]
const lastReadable = new Map()
const configIn = (patches, id) => patches.findLast((patch) => patch.id === id && patch.config)?.config

/** A file that is half edited takes nothing away. */
function patchesIn(path) {
  attempt(() => lastReadable.set(path, modules['dsh-app-boot'].loadOptionalPatches('dsh', path)))
  return lastReadable.get(path) ?? []
}

const flagPatches = () => overlays().flatMap((each) => (typeof each === 'string' ? patchesIn(each) : each))

export const userPatches = () => [...ownFiles().flatMap(patchesIn), ...flagPatches()]

/** Of the rows that name a model, by id. A later file overrides an earlier one. */
export function filesOfRows() {
  const files = [...ownFiles(), ...overlays().filter((each) => typeof each === 'string')]
  const rowsIn = (path) => patchesIn(path).flatMap((patch) => [patch, ...(patch.insert ?? [])])
  return Object.fromEntries(files.flatMap((path) => rowsIn(path).flatMap(({ id, config }) => (config?.model ? [[id, path]] : []))))
}

export const webConfig = (id) => configIn(patchesIn(inHome('profiles', 'web')), id)

let applied
let reloading = Promise.resolve()

async function reload() {
  const { entry } = rows().find(({ id }) => id === ROW) ?? {}
  if (!entry?.fiber) return
  const own = configIn(userPatches(), ROW)
  applied ??= { atStart: entry.options.config, wanted: entry.options.config }
  const base = own ?? applied.atStart
  const web = webConfig(ROW)?.providers
  const wanted = web ? { ...base, providers: { ...web, ...base?.providers } } : base
  if (isDeepStrictEqual(wanted, applied.wanted)) return
  applied.wanted = wanted
  const before = entry.options.config
  // dsh only logs a config that it refuses. A mistake in one file must not take the other's providers away.
  for (const config of [wanted, base, before]) {
    const evaluated = attempt(() => modules['cordis-plugin-loader'].interpolate(entry.ctx, config ?? {}))
    await entry.update({ config: evaluated ?? before })
    const on = service('llm')
      .listProviders()
      .map(({ id }) => id)
    if (evaluated && Object.keys(evaluated.providers ?? {}).every((name) => on.includes(name))) break
  }
  // dsh says so itself only when a provider comes or goes, not when its models change.
  announce('llm/adapters-updated')
}

/** In memory: no file changes. */
export const reloadProviders = () => (reloading = reloading.then(reload).catch(console.error))

/** @type {(path: string) => PatchFile} */
function described(path) {
  return { path, setsProviders: Boolean(configIn(patchesIn(path), ROW)) }
}

/** @type {Method<'providerSources'>} */
function providerSources() {
  const isSetByFlag = Boolean(configIn(flagPatches(), ROW))
  return { files: ownFiles().map(described), isSetByFlag, configAtStart: applied?.atStart ?? {} }
}

export const methods = { providerSources }
