// All that the plugin needs of dsh. It reaches dsh through this file alone, so the type check fails on anything that
// is not listed, and handshake.mjs looks for everything that is.

export const REQUIRED = /** @type {const} */ ({
  agents: ['create', 'resume', 'get'],
  appReady: ['onReady'],
  commands: ['list', 'execute'],
  llm: ['listProviders', 'listModels', 'resolveModelInfo', 'resolveCallConfig', 'listConfigurableProviders'],
  loader: ['import', 'entries'],
  profileContext: ['installAnchor', 'home', 'patchPath'],
  sessions: ['get', 'flush'],
  sessionPersistence: ['list', 'stat', 'open', 'create', 'locate'],
  sessionProjections: ['stateOf', 'register', 'restore', 'snapshot'],
  systemPrompt: ['context', 'getContextOrder'],
  tools: ['get', 'schemas'],
})

/** A profile may switch these off, and loses only their features. */
export const OPTIONAL = /** @type {const} */ ({
  agentDefaultModel: ['currentSelection'],
  approval: ['setPolicy', 'effectivePolicy'],
  attachments: ['admitPromptContent', 'admitEncodedFile', 'readImage', 'fileHostPath', 'imageLimits'],
  credentials: ['resolve', 'set', 'unset', 'listRecords', 'readRecord'],
  deepseekAccount: ['startSignIn', 'watch', 'signOut', 'getBalance'],
  fs: ['resolve', 'stat'],
  goals: ['get', 'create', 'pause', 'resume', 'complete', 'clear', 'disarm'],
  jobs: ['readAt', 'list', 'kill', 'wait', 'events.subscribe'],
  permissionPresets: ['catalog', 'current', 'resolve', 'apply'],
  planMode: ['get', 'set'],
  sandbox: ['confine'],
  sandboxPolicy: ['resolve'],
  sessionProjectionCache: ['cachedSnapshot', 'write', 'table.delete'],
  sessionTelemetry: ['sharing'],
  sessionTitle: ['rename'],
  shell: ['resolve', 'execute'],
  skills: ['list', 'register'],
  subagents: ['waitForChildren', 'drainChildren', 'drainDescendants'],
  tokenMeter: ['measure'],
  userQuestions: ['ask'],
  workingDirectory: ['get', 'set'],
})

/** Without one of these, dsh would do what we could not see or stop. Any other of an optional service can be missed. */
export const GUARDING = ['goals.get', 'goals.pause', 'goals.disarm', 'planMode.get', 'sandboxPolicy.resolve']

/** What takes the place of a missing member that every thread uses. Any other fails only the request that needs it. */
export const STAND_INS = {
  'agentDefaultModel.currentSelection': () => undefined,
  'approval.effectivePolicy': () => 'ask',
  'attachments.imageLimits': undefined,
  'credentials.listRecords': async () => [],
  'credentials.readRecord': async () => undefined,
  'jobs.events.subscribe': () => {},
  'jobs.list': () => [],
  'jobs.readAt': () => ({ chunks: [], next: 0 }),
  'permissionPresets.catalog': () => ({ options: [] }),
  'permissionPresets.current': () => undefined,
  'permissionPresets.resolve': () => ({ sandbox: 'unknown' }),
  'sessionProjectionCache.cachedSnapshot': () => undefined,
  'sessionProjectionCache.table.delete': () => {},
  'sessionProjectionCache.write': async () => {},
  'sessionProjections.register': () => {},
  'sessionProjections.stateOf': (session, key) => service('sessionProjections').snapshot(session).values[key],
  'sessionTelemetry.sharing': 'unknown',
  'skills.list': async () => [],
  'skills.register': () => () => {},
  'subagents.drainChildren': async (_, ids) => {
    const children = ids.flatMap((id) => service('agents').get(id) ?? [])
    for (const child of children) child.cancel({ kind: 'user' })
    await Promise.all(children.map((child) => child.whenIdle()))
  },
  'subagents.drainDescendants': async () => {},
  'subagents.waitForChildren': async () => false,
  'tools.schemas': () => [],
  'workingDirectory.get': () => undefined,
}

/** The profile has none. `login` mounts it. */
const MOUNTED = /** @type {const} */ ({ webServer: ['port'] })

/** Packages that dsh has loaded by the time it is ready. */
export const MODULES = /** @type {const} */ ({
  'cordis-plugin-loader': ['interpolate'],
  'dsh-agent': ['installModelSelection'],
  'dsh-app-boot': ['loadOptionalPatches'],
  'dsh-fs': ['FsError'],
  'dsh-llm': ['createUserMessage', 'expandAssistantStream', 'isAgentLoopRequest', 'APP_IDENTITY'],
  'dsh-session': [
    'buildForkSeed',
    'foldRequestHeader',
    'appendPluginRecord',
    'pluginRecordOf',
    'KNOWN_SESSION_EVENT_TYPES',
  ],
  'dsh-subprocess': ['scrubbedParentEnv'],
})

/** Packages that are loaded, and checked, on first use. */
export const LATE_MODULES = /** @type {const} */ ({
  'dsh-host-webserver': ['default'],
  'dsh-mcp-client': ['Config', 'apply'],
  'dsh-session-log-export': [
    'sessionLogExportDeps',
    'flushLiveSessionLog',
    'readSessionLogText',
    'streamSessionLogZip',
  ],
  'dsh-tool-ask-user': ['apply'],
})

/** Objects that exist only with a thread, and are checked when we get one. */
export const OBJECTS = /** @type {const} */ ({
  agent: [
    'id',
    'ctx',
    'status',
    'session',
    'followup',
    'steer',
    'inject',
    'cancel',
    'whenIdle',
    'runMaintenance',
    'inbox.remove',
  ],
  session: [
    'id',
    'seq',
    'header',
    'inheritedEventCount',
    'snapshotEvents',
    'append',
    'requestContext',
    'surface.nodes',
  ],
  agentHandle: ['agent', 'dispose'],
  logHandle: ['header', 'inheritedEventCount', 'read', 'append', 'flush', 'close'],
  fileTool: ['presentCall', 'presentResult'],
})

/** Each live event, with the package that sends it. */
export const EVENTS = /** @type {const} */ ({
  'agent/pre-step': 'dsh-agent-loop',
  'agent/request-error': 'dsh-agent-loop',
  'agent/status': 'dsh-agent-loop',
  'approval/request': 'dsh-user-approval',
  'commands/change': 'dsh-commands',
  'credentials/record-updated': 'dsh-credentials',
  'credentials/reference-updated': 'dsh-credentials',
  'fs/observed': 'dsh-tool-fs',
  'goal/activation-changed': 'dsh-goal',
  'goal/changed': 'dsh-goal',
  'llm/adapters-updated': 'dsh-llm',
  'llm/stream': 'dsh-llm',
  'permission-presets/catalog-changed': 'dsh-permission-presets',
  'session/event': 'dsh-session',
  'skills/change': 'dsh-skill',
  'subagent/end': 'dsh-subagent',
  'system-prompt/assemble': 'dsh-system-prompt',
  'tools/execute': 'dsh-tools',
  'tools/post-execute': 'dsh-tools',
  'tools/pre-execute': 'dsh-tools',
  'tools/result': 'dsh-tools',
  'user-questions/request': 'dsh-user-questions',
})

/** The events of a thread's log that we read or write. */
export const LOGGED = /** @type {const} */ ([
  'agent/inbox/spliced',
  'assistant/attempt',
  'assistant/message',
  'command/done',
  'command/run',
  'compaction/end',
  'compaction/prune',
  'compaction/start',
  'compaction/summary',
  'feedback/record',
  'goal/change',
  'job/registered',
  'job/settled',
  'llm/retry',
  'model/selection',
  'permission/preset',
  'plan/mode',
  'request/header',
  'session/end-seed',
  'session/title',
  'step/start',
  'subagent/catalog',
  'todo/write',
  'tool/call',
  'tool/ptc-dispatch',
  'tool/ptc-dispatch-start',
  'tool/result',
  'turn/end',
  'turn/start',
  'user/message',
  'working-directory/change',
])

/**
 * An object with the listed members and no others.
 * @template {readonly string[]} Paths
 * @typedef {{ [Path in Paths[number] as Path extends `${infer Head}.${string}` ? Head : Path]: any }} Having
 */
/** @typedef {typeof REQUIRED & typeof OPTIONAL & typeof MOUNTED} Services */
/** @typedef {(typeof LOGGED)[number]} LoggedType */
/** @typedef {{ type: LoggedType, seq: number, time: number, data: any, surfaceOp?: any }} Logged */
/** @typedef {Omit<Having<typeof OBJECTS.session>, 'snapshotEvents' | 'append'> & Log} Session */
/** @typedef {{ snapshotEvents(from?: number): Logged[], append(type: LoggedType, ...rest: any[]): Logged }} Log */
/** @typedef {Omit<Having<typeof OBJECTS.agent>, 'session'> & { session: Session }} Agent */

let ctx
export const attach = (context) => void (ctx = context)

/** By a service's name, what we use in place of the members that it lacks. */
const replacements = new Map()

/** @type {<Name extends keyof Services>(name: Name) => Having<Services[Name]>} */
export function service(name) {
  const [found, replaced] = [ctx.get(name), replacements.get(name)]
  return found && replaced ? new Proxy(found, { get: (_, key) => (key in replaced ? replaced : found)[key] }) : found
}

/** Lets the plugin go on without a member, which is named as `service.member`. */
export function doWithout(path) {
  const [name, member, inner] = path.split('.')
  const refuse = () => insist(name, {}, [member])
  const value = path in STAND_INS ? STAND_INS[path] : refuse
  replacements.set(name, { ...replacements.get(name), [member]: inner ? { [inner]: value } : value })
}

/** For taps, which check what they wrap themselves: the object behind the proxy that `service` returns. */
export const internalsOf = (name) => ctx.get(name)?.[Symbol.for('cordis.original')]

export const mount = (plugin, config) => ctx.plugin(plugin, config)

/** @type {(name: keyof typeof EVENTS, listener: (...inputs: any[]) => any, options?: object) => void} */
export const on = (name, listener, options) => ctx.on(name, listener, options)

/** @type {(name: keyof typeof EVENTS, ...inputs: any[]) => void} */
export const announce = (name, ...inputs) => ctx.emit(name, ...inputs)

/**
 * The --patch files: their rows, or under the name that later releases use, their paths.
 * @type {() => (object | string)[] | undefined}
 */
export const overlays = () => ctx.get('profileContext')?.overlays ?? ctx.get('profileContext')?.overlayPaths

const logListeners = []

function tellAll(session, event) {
  for (const listener of logListeners) {
    try {
      listener(session, event)
    } catch (error) {
      console.error(error)
    }
  }
}

/**
 * They share one of dsh's listeners, whose dispatch costs more than most of them do.
 * @type {(listener: (session: Session, event: Logged) => void) => void}
 */
export function onLogged(listener) {
  if (logListeners.length === 0) on('session/event', tellAll)
  logListeners.push(listener)
}

/** @type {(listener: (text: string) => void) => void} */
export const onWarning = (listener) =>
  ctx.logger.exporter({ levels: { default: 2 }, export: ({ args }) => listener(String(args[0])) })

export const importPackage = (name) => service('loader').import(`@deepseek-ai/${name}`)

/** The handshake fills this. */
export const modules = /** @type {{ [Name in keyof typeof MODULES]: Having<(typeof MODULES)[Name]> }} */ ({})

/** @type {<Name extends keyof typeof LATE_MODULES>(name: Name) => Promise<Having<(typeof LATE_MODULES)[Name]>>} */
export const load = async (name) => insist(name, await importPackage(name), LATE_MODULES[name])

/** @type {<Name extends keyof typeof OBJECTS>(name: Name, object: any) => Having<(typeof OBJECTS)[Name]>} */
export const checked = (name, object) => insist(name, object, OBJECTS[name])

/** @type {(name: string, object: any, paths: readonly string[]) => string[]} */
export const missing = (name, object, paths) =>
  paths
    .filter((path) => path.split('.').reduce((value, key) => value?.[key], object) == null)
    .map((path) => `${name}.${path}`)

export function insist(name, object, paths) {
  const lacking = missing(name, object, paths)
  if (lacking.length > 0) throw Object.assign(new Error(lacking.join(', ')), { name: 'Lacking' })
  return object
}

/** The rows of the profile, each with its config as dsh evaluates it. */
export const rows = () =>
  [...service('loader').entries()].map((entry) => ({
    id: entry.options.id,
    name: entry.options.name,
    entry,
    config: () => modules['cordis-plugin-loader'].interpolate(entry.ctx, entry.options.config ?? {}),
  }))
