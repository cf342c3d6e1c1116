// The user's patch files, as far as they set providers up. dsh reads them only at its start, and never `dsh web`'s.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { attempt, refusal } from '../link/link.mjs'
import { modules, rows, service } from '../services.mjs'

const ROW = 'llm-pi-ai'

const inHome = (...parts) => join(service('profileContext').home, ...parts, 'cordis.patch.yml')
const ownFiles = () => [service('profileContext').patchPath, inHome()]
const patchesIn = (path) => attempt(() => modules['dsh-app-boot'].loadOptionalPatches('dsh', path)) ?? []
const configIn = (patches, id) => patches.findLast((patch) => patch.id === id && patch.config)?.config

export const userPatches = () => [...ownFiles().flatMap(patchesIn), ...service('profileContext').overlays]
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
    if (evaluated && Object.keys(evaluated.providers ?? {}).every((name) => on.includes(name))) return
  }
}

/** In memory: no file changes. */
export const reloadProviders = () => (reloading = reloading.then(reload).catch(console.error))

/**
 * The patch file that holds the providers, with these values set in one of them. dsh's own way drops comments.
 * A last key of null appends to a list.
 */
async function draftProvider({ name, changes }) {
  const { parseDocument, isMap, Lexer } = await service('loader').import('yaml')
  if (configIn(service('profileContext').overlays, ROW))
    throw refusal('NotEditable', 'a --patch file sets the providers')
  const path = ownFiles().findLast((file) => configIn(patchesIn(file), ROW)) ?? ownFiles()[0]
  const before = attempt(() => readFileSync(path, 'utf8')) ?? ''
  const document = parseDocument(before, { customTags: [{ tag: 'tag:yaml.org,2002:js', resolve: (text) => text }] })
  const comments = (text) =>
    [...new Lexer().lex(text)].filter((token) => token.startsWith('#')).map((token) => token.trim())
  try {
    if (!document.contents?.items?.length)
      document.contents = Object.assign(document.contents ?? document.createNode([]), { flow: false })
    let index = document.contents.items.findLastIndex((row) => isMap(row) && row.get('id') === ROW && row.has('config'))
    if (index < 0)
      index = document.contents.items.push(document.createNode({ id: ROW, config: applied?.atStart ?? {} })) - 1
    const keys = [index, 'config', 'providers', name]
    for (const depth of [2, 3, 4])
      if (document.getIn(keys.slice(0, depth)) == null) document.setIn(keys.slice(0, depth), document.createNode({}))
    for (const [place, value] of changes) {
      const node = typeof value === 'object' ? document.createNode(value) : value
      if (place.at(-1) === null) document.addIn([...keys, ...place.slice(0, -1)], node)
      else document.setIn([...keys, ...place], node)
    }
    const text = document.toString({ lineWidth: 0 })
    if (!comments(before).every((comment) => text.includes(comment))) throw new Error('a comment would be lost')
    const ending = before.includes('\r\n') ? '\r\n' : '\n'
    return {
      path,
      text: (before.startsWith('\ufeff') ? '\ufeff' : '') + text.replace(/^\ufeff/, '').replace(/\r?\n/g, ending),
    }
  } catch (error) {
    throw refusal('NotEditable', `${path} cannot be changed safely (${error.message})`)
  }
}

export const methods = { draftProvider }
