# Both rows would read our stdin. `acp-commands` is the row of the patched bridges that some profiles mount.
- {id: acp, disabled: true}
- {id: acp-commands, disabled: true}
# dsh starts in a neutral folder, because it loads the .env of the one that it starts in. This early row moves it back
# before the later ones are configured.
- id: timer
  disabled: !!js "(() => { try { process.chdir(process.env.DSH_ACP_FOLDER) } catch {} return false })()"
# The model may change only what it has read, which guards what the user types meanwhile. Later releases turn that off.
- {id: fs-observation-policy, disabled: false}
# These would send the thread's raw log and the list of plugins along with each request.
- {id: session-log-deepseek, config: {enabled: false}}
- {id: plugin-package-inventory-deepseek, config: {enabled: false}}
- insert:
    # dsh exits when a row with this id fails to load. Under any other id it would hang.
    - {id: sdk-jsonrpc-server, name: ./plugin/index.mjs, inject: [acpAppStartup]}
