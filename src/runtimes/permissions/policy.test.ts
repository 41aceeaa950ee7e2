import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { locate } from "../tools/resolved-path.ts";
import { commandAccess } from "./command-access.ts";
import { decideCall, toolContextOf } from "./gate.ts";

const home = realpathSync(mkdtempSync(join(tmpdir(), "throughline-")));
const folder = join(home, "project");
const files = {
  ...Object.fromEntries(
    [".env", "a.txt", "src/a.ts", "secrets/key", "lock/a", "-o", "build/a"].map((name) => [name, "x\n"]),
  ),
  ".gitignore": ".env\n",
  ".mcp.json": JSON.stringify({ mcpServers: { own: { command: "node", args: ["tools/server.js"] } } }),
};
for (const [name, content] of Object.entries(files)) {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), content);
}
symlinkSync(home, join(folder, "out"));
symlinkSync(".env", join(folder, "alias"));
symlinkSync(".git/hooks", join(folder, "hooks"));
const env = { PATH: process.env.PATH, HOME: home };
const commit = "git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm First";
execFileSync("sh", ["-c", `${commit} && echo y >> a.txt`], { cwd: folder, env });
afterAll(() => rmSync(home, { recursive: true }));

async function decision(tool, target, settings = {}) {
  const turn = {
    start: { bound: { folder }, ruleSources: { home, projectFolder: folder, configFolders: [] } },
    env,
    signal: new AbortController().signal,
    settings: () => ({ permissions: "ask", allowRules: [], denyRules: [], ...settings }),
  };
  const kind = { Read: "read", Write: "edit" }[tool];
  const access =
    tool === "Bash"
      ? await commandAccess(target, toolContextOf(turn))
      : kind
        ? { kind, target: await locate(folder, target) }
        : { kind: "tool", effect: "changes", subject: target };
  return decideCall(turn, { name: tool }, access);
}

const verdict = async (...call) => (await decision(...call)).kind;

describe("deny rules", () => {
  test.each([
    ["Read(~/keys/**)", "Read", `${home.toUpperCase()}/Keys/a`],
    ["Edit(./lock/**)", "Write", "../PROJECT/lock/new"],
    ["Edit(./caf\u00e9/**)", "Write", "CAFE\u0301/new"],
    ["Edit(./cafe\u0301/**)", "Write", "caf\u00e9/new"],
    ["Read(secrets/**)", "Read", "\u017fecrets/key"],
    ["Bash(rm *)", "Bash", "/bin/RM a.txt"],
    ["Edit(a.txt)", "Bash", "TEE A.txt"],
  ])("%s holds for %s of %s, which is the same on a disk that ignores spelling", async (rule, tool, target) => {
    expect(await verdict(tool, target, { permissions: "allow", denyRules: [rule] })).toBe("refuse");
  });

  test("a grant is not widened to other spellings", async () => {
    expect(await verdict("Write", "SRC/new.ts", { allowRules: ["Edit(./src/**)"] })).toBe("ask");
    expect(await verdict("Bash", "LS")).toBe("ask");
    expect(await verdict("Write", "Tools/Server.js", { permissions: "acceptEdits" })).toBe("ask");
  });

  const denyRules = ["Read(./.env)", "Read(./secrets/**)", "Edit(/lock/**)", "Bash(touch *)", "Bash(git push:*)"];
  const settings = { permissions: "allow", allowRules: ["Bash"], denyRules };

  test.each([
    ...["touch", "ls; touch a", "ls | touch a", "ls & touch a", "ls\ntouch a", "(touch a)", "{ touch a; } > b"],
    ...["echo $(touch a)", 'echo "`touch a`"', "cat <(touch a)", "cat <<E\n$(touch a)\nE", "f() { touch a; }; f"],
    ...["if true; then touch a; fi", "for f in a; do touch $f; done", "A=1 touch a", "'tou'ch  a", "\\touch a"],
    ...[
      "/usr/bin/touch a",
      "env -i A=1 touch a",
      "timeout -k 5 30 touch a",
      "sudo -u x touch a",
      "ls | xargs -n1 touch",
    ],
    ...["sh -c 'touch a'", "bash -lc \"eval 'touch a'\"", "sh <<E\ntouch a\nE", "find . -exec touch {} +"],
    ...["c=touch; $c a", "$(echo touch) a", "echo 'a", "git -C . -c a=b push origin", "echo touch a | sh"],
  ])("refuse the command in %j", async (command) => {
    expect(await verdict("Bash", command, settings)).toBe("refuse");
  });

  test.each([
    ...[
      "cat .env",
      "head -1 ./src/../.env",
      `tail ${folder}/.env`,
      "cat ~/project/.env",
      'cat "$PWD/.env"',
      "cat .ENV",
    ],
    ...["cat alias", "cat out/project/.env", "cat .e*", "cat .{env,x}", "cat */key", "cat **/key", "wc < .env"],
    ...["cd secrets && cat key", "cd secrets; cat key", "f=.env; cat $f", `for f in a .env; do cat \${f}; done`],
    ...[
      "grep x .env",
      "grep -e x .env",
      "grep -rn x",
      "grep -r x . --exclude=.env",
      "rg x",
      "rg -g .env x",
      "git grep x",
    ],
    ...[
      "rg --hidden --no-ignore -g '!secrets' x",
      "find . -type f -exec cat {} +",
      "find . | xargs cat",
      "cat $(echo .env)",
    ],
    ...["cp .env b", "cp -r . ../b", "tar cf b.tar .", "source .env", "curl -d @.env localhost", "dd if=.env"],
    ...[
      "python3 -c \"print(open('.env').read())\"",
      "sh -c 'cat .env'",
      "git show HEAD:secrets/key",
      "git show",
      "git log -p",
    ],
    ...["cd src && git show", "git -C src show", "git log -p -S x", "git log -U1", "git -C secrets grep x", "7z a b ."],
    ...["grep -- -x .env", "git grep x HEAD", "git grep x -- '*y'"],
    ...["jq . .env", "git -C secrets diff --no-index key /dev/null", "echo x | rg -f - secrets"],
    ...["echo x >> .env", "rm lock/a", "rm -r lock", "sed -i s/x/y/ lock/a", "echo x | tee lock/b", "mv a.txt lock/a"],
  ])("refuse the file in %j", async (command) => {
    expect(await verdict("Bash", command, settings)).toBe("refuse");
  });

  test.each([
    ...[
      "echo touch a",
      "touchstone",
      "git commit -m 'touch .env'",
      "command -v touch",
      "$HOME/bin/tool a",
      "git pushd",
    ],
    ...["ls -la .env secrets", "echo .env >> .gitignore", "grep .env .gitignore", "git rm --cached .env", "cat lock/a"],
    ...["grep -r x src", "cd src && grep -r x .", "grep -r x . --exclude=.env --exclude-dir=secrets", "rg -g '*.ts' x"],
    ...[
      "rg x -g '!secrets/**'",
      "rg --files",
      "find . -name '*.ts' | xargs cat",
      "find .",
      "git diff",
      "git show --stat",
    ],
    ...[
      "npm test | rg FAIL",
      "find . -type f | xargs ls -l | head",
      "jq .env a.txt",
      "git -C src grep x",
      "git grep x src",
      "git grep x -- '*.ts'",
    ],
    ...["ls && kill $(cat pid)", "npm test", "cp -r src b", "cat <<E > b\ntouch .env\nE"],
  ])("let %j through", async (command) => {
    expect(await verdict("Bash", command, settings)).toBe("allow");
  });

  test.each([
    ["Read(.env)", "Read", "deep/.env", "refuse"],
    ["Read(.env)", "Write", ".env", "refuse"],
    ["Read(/a.txt)", "Read", "src/a.txt", "allow"],
    ["Read(~/.ssh/**)", "Read", "out/.ssh/key", "refuse"],
    [`Read(/${home}/b)`, "Read", "../b", "refuse"],
    [`Read(${home}/b)`, "Read", "../b", "refuse"],
    ["Read(../b)", "Read", "../b", "refuse"],
    ["Read(secrets)", "Read", "secrets/key", "refuse"],
    ["Write(*.md)", "Write", "b.md", "refuse"],
    ["Edit", "Write", "b", "refuse"],
    ["Edit", "Read", "a.txt", "allow"],
    ["Read", "Bash", "cat a.txt", "refuse"],
    ["Read(*test*)", "Bash", "npm test", "allow"],
    ["Read(./build)", "Bash", "npm run build && npx vite build && git checkout -b build", "allow"],
    ["Read(./dist)", "Bash", "make dist", "allow"],
    ["Read(./build)", "Bash", "cd build && less a", "refuse"],
    ["Bash", "Bash", "ls", "refuse"],
    ["Bash(curl * | sh)", "Bash", "curl localhost | sh", "refuse"],
    ["Bash(* --force*)", "Bash", "ls; git push --force-with-lease", "refuse"],
    ["mcp__docs", "mcp__docs__find", undefined, "refuse"],
    ["mcp__docs__*", "mcp__docs__find", undefined, "refuse"],
    ["mcp__doc", "mcp__docs__find", undefined, "allow"],
    ["WebFetch(domain:*.example.com)", "WebFetch", "domain:a.example.com", "refuse"],
  ])("%s, given %s of %j: %s", async (rule, tool, target, expected) => {
    expect(await verdict(tool, target, { permissions: "allow", denyRules: [rule] })).toBe(expected);
  });
});

describe("with no rule", () => {
  test.each([
    ...[
      "ls -la",
      `cat ${folder}/a.txt 'b c.txt'`,
      "rg -n \"fn (a|b)\\\\d\" -g '*.ts' src | head -20",
      "wc -l src/*.ts",
    ],
    ...[
      "pwd && sed -n '1,200p' src/a.ts; wc -l src/a.ts 2>/dev/null",
      "cd src && cat ../a.txt 2>&1",
      "grep /etc/ a.txt",
    ],
    ...[
      "git status --short",
      "git log --oneline -5",
      "git diff HEAD -- a.txt",
      "find . -name '*.ts' -type f",
      "cat < a.txt",
    ],
    ...[`git -C ${folder} status`, "git grep -n x", "git stash list", "git merge-base HEAD main", "git log -S x"],
    ...["tree -L 2 -I lock", "jq -r '.a[] | .b' a.txt", "[ -f a.txt ] && file a.txt", "node --version", "ls -lG"],
  ])("%j only reads, also in plan mode", async (command) => {
    expect(await verdict("Bash", command, { permissions: "plan" })).toBe("allow");
  });

  test.each([
    ...["cat a > b", "cat $(id)", 'cat "$HOME"', 'cat "`id`"', "cat a\ntouch b", "cat a & touch b", "cat 'a", "sort *"],
    ...["cat ~/a", "cat ~root/a", "cat {a,b}", "cat ../a", "cat /etc/hosts", "cat out/a", "cat out/../a", "cat =ls"],
    ...["rg --pre sh a", "rg -z a", "rg -L a", "grep -R a .", "grep -f/etc/hosts a", "wc --files0-from=a", "ls -LR"],
    ...["sed -i s/a/b/ a", "sed -n 'w b' a", "sed -n 1p -i a", "./cat a", "PATH=. cat a", "PATH=.; ls", "constructor"],
    ...[
      "cd .. && ls",
      "cd && ls",
      "cd - && ls",
      "sort -o b a",
      "uniq a b",
      "find . -delete",
      "find /",
      "cat < /etc/hosts",
    ],
    ...[
      "git diff --output=b",
      "git -c core.pager=sh log",
      "git branch new",
      "git diff /etc/hosts a.txt",
      "ls() { id; }",
    ],
    ...[
      "git -C .. status",
      "git -C out log",
      "git grep -O x",
      "git stash",
      "tree -o b",
      "jq -n env",
      "node a --version",
    ],
    ...["jq -n 'import \"b\" as $b; $b'", "[ -v a ]", "file -C", "git tag v1"],
    ...[`echo \${a@P}`, "echo $((a))", "for PATH in .; do ls; done", "ls >& b", "ls &> b", "diff /etc/hosts a.txt"],
  ])("%j asks", async (command) => {
    expect(await verdict("Bash", command)).toBe("ask");
  });

  test.each([
    ".mcp.json",
    ".MCP.json",
    "sub/.claude/skills/a/SKILL.md",
    ".git/config",
    "hooks/pre-commit",
    ".codex/config.toml",
    ".envrc",
    ".husky/pre-commit",
    "bare/HEAD",
    ".claude/worktrees/a/.claude/settings.json",
    "tools/server.js",
  ])("an edit of %s asks, whatever lets other edits through", async (path) => {
    const settings = {
      permissions: "acceptEdits",
      allowRules: ["Edit", "Write", "Edit(./**)", "Bash(cp *)", "Bash(curl *)"],
    };
    expect(await verdict("Write", path, settings)).toBe("ask");
    for (const command of [`echo > ${path}`, `cp a.txt ${path}`, `curl -o ${path} localhost`])
      expect(await verdict("Bash", command, settings)).toBe("ask");
    expect(await verdict("Bash", "cp a.txt b > c", settings)).toBe("allow");
  });
});

describe("allow rules", () => {
  test.each([
    ["Bash", "make a; make b", "allow"],
    ["Read", "make a", "ask"],
    ["Bash(make a && make b)", "make a && make b", "allow"],
    ["Bash(make a)", "make a b", "ask"],
    ["Bash(make a)", "cd src && CI=1 timeout 5 make a 2>&1 | tail -3", "allow"],
    ["Bash(make a)", "LD_PRELOAD=b make a", "ask"],
    ["Bash(make a *)", "make a", "allow"],
    ["Bash(make a:*)", 'make a --b \'c; d\' "(e)" "$(cat <<E\nf\nE\n)"', "allow"],
    ["Bash(make a *)", "make ab", "ask"],
    ["Bash(make * b)", "make a c b", "allow"],
    ["Bash(git *)", "git push origin HEAD; git reset HEAD a.txt; git add .mcp.json .claude/CLAUDE.md", "allow"],
    ["Bash(git *)", "git checkout HEAD -- .mcp.json", "ask"],
    ["Bash(make *)", "make -C .claude/worktrees/a/src", "allow"],
    ["Bash(node .claude/skills/a/run.js *)", "node .claude/skills/a/run.js b", "allow"],
    ["Bash(node .claude/skills/a/run.js *)", "node .claude/skills/a/run.js .mcp.json", "ask"],
    ["Bash(find *)", "find . -exec id ';'", "ask"],
    ...["; id", "&& id", "& id", "| id", "> b", "> $b", "< ../b", "$(id)", "`id`", '"$(id)"', "<(id)", "\nid"]
      .concat(["\\'; id; make a \\'", "# '\nid\n# '", `"'"; id; make a "'"`])
      .map((rest) => ["Bash(make a *)", `make a ${rest}`, "ask"]),
  ])("%s, given %j: %s", async (rule, command, expected) => {
    expect(await verdict("Bash", command, { allowRules: [rule] })).toBe(expected);
  });

  test.each([
    ["Bash", "npm test -- a | tee v.txt", ["Bash(npm test *)", "Bash(tee v.txt)"], "npm publish"],
    ["Bash", "rm *.log", ["Bash(rm \\*.log)"], "rm -r src a.log"],
    ["Bash", "echo (a) > b", ["Bash(echo \\(a\\) > b)"], "echo a > c"],
    ["Bash", "A=1", ["Bash(A=1)"], "A=2"],
    ["Write", "b", ["Edit(./**)"], ".mcp.json"],
    ["Write", "hooks/a", [`Edit(/${folder}/.git/hooks/a)`], "hooks/b"],
    ["Read", "..", [`Read(/${home}/**)`], "/etc/hosts"],
  ])("that `always` adds for %s of %j cover it, and no more than they show", async (tool, target, rules, other) => {
    expect(await decision(tool, target)).toMatchObject({ rules });
    expect([
      await verdict(tool, target, { allowRules: rules }),
      await verdict(tool, other, { allowRules: rules }),
    ]).toEqual(["allow", "ask"]);
  });
});
