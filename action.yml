name: agentprdiff
description: Check an LLM agent against its baselines, and keep one pull request comment up to date
branding:
  icon: git-pull-request
  color: blue

inputs:
  files:
    description: Suite files, folders or globs, split on spaces and lines, with quotes as in a shell
    default: ""
  args:
    description: More flags for `check`, such as `--replay`
    default: ""
  base:
    description: A ref whose merge base holds the baselines to compare with. On a pull request or in a merge queue, the default is its base. It needs `fetch-depth` 0
    default: ""
  check:
    description: Set to false to run only the skill scan or the skill checks
    default: "true"
  merge:
    description: Folders that hold the runs of shards. If set, these are merged and gated with `report`, in place of `check`
    default: ""
  working-directory:
    description: The project's folder
    default: .
  comment:
    description: Set to false for no pull request comment
    default: "true"
  comment-key:
    description: Names the comment, so that several jobs keep one each
    default: ""
  github-token:
    description: The token that writes the comment. No other step sees it
    default: ${{ github.token }}
  skills-scan:
    description: Set to true to run `skills scan` too, against `base` if that is set
    default: "false"
  skills-paths:
    description: The paths to scan (by default, the scan's own)
    default: ""
  skills-fail-on:
    description: The least severity of a finding that fails the job
    default: high
  skills-sarif:
    description: Where to write the scan's SARIF, from the project's folder
    default: ""
  skills-check:
    description: Set to true to run `skills check` too, for the recorded skills that the branch changed. It calls a model
    default: "false"
  skills-args:
    description: More flags for `skills check`, such as `--budget 5`
    default: ""

outputs:
  exit-code:
    description: The check's exit code. 0 is fine, 1 a regression, 2 no verdict
    value: ${{ steps.check.outputs.exit-code }}
  reports:
    description: The folder that holds report.md, report.html and junit.xml
    value: ${{ steps.check.outputs.reports }}

# Inputs reach the scripts as variables alone, so none is ever read as shell code. xargs splits them into words.
runs:
  using: composite
  steps:
    - id: locate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: |
        if manifest=$(node -p 'require.resolve("agentprdiff/package.json")' 2>/dev/null); then
          package=${manifest%?package.json}
        else
          package=$GITHUB_ACTION_PATH
          echo "The project has no agentprdiff installed, so the action's own copy runs."
          [ -d "$package/dist" ] || (cd "$package" && npm ci --include=dev --no-audit --no-fund)
        fi
        bin=$(cd "$package" && node -p 'require("./package.json").bin.agentprdiff')
        echo "bin=$package/$bin" >> "$GITHUB_OUTPUT"

    # Without a base, a branch could record its regression and pass.
    - id: base
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BASE: ${{ inputs.base }}
      run: |
        if [ -z "$INPUT_BASE" ]; then
          INPUT_BASE=${GITHUB_BASE_REF:+"origin/$GITHUB_BASE_REF"}
          commit=$(node -p 'const { pull_request: pull, merge_group: group } = require(process.env.GITHUB_EVENT_PATH);
            group?.base_sha ?? pull?.base?.sha ?? ""' 2> /dev/null || true)
          for ref in "$INPUT_BASE" "$commit" "${GITHUB_BASE_REF:-}" "${INPUT_BASE:-$commit}"; do
            INPUT_BASE=$ref
            ! git rev-parse --quiet --verify "$ref^{commit}" &> /dev/null || break
          done
        fi
        echo "ref=${INPUT_BASE//$'\n'/ }" >> "$GITHUB_OUTPUT"

    - id: check
      if: inputs.check == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        AGENTPRDIFF_BIN: ${{ steps.locate.outputs.bin }}
        INPUT_WORDS: ${{ inputs.files }} ${{ inputs.args }}
        INPUT_BASE: ${{ steps.base.outputs.ref }}
        INPUT_MERGE: ${{ inputs.merge }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/agentprdiff.XXXXXX")
        printf '%s' "${INPUT_MERGE:-$INPUT_WORDS}" | xargs printf '%s\0' > "$reports/words"
        words=()
        while IFS= read -r -d '' word; do [ -z "$word" ] || words+=("$word"); done < "$reports/words"
        rm "$reports/words"

        [[ ! " ${words[*]} " =~ \ --base[=\ ] ]] || INPUT_BASE=""

        code=0
        if [ -z "$INPUT_MERGE" ]; then
          node "$AGENTPRDIFF_BIN" check "${words[@]}" ${INPUT_BASE:+"--base=$INPUT_BASE"} \
            --markdown-out "$reports/report.md" --html-out "$reports/report.html" --junit-out "$reports/junit.xml" ||
            code=$?
        else
          node "$AGENTPRDIFF_BIN" report "${words[@]}" || code=$?
          for file in report.md report.html junit.xml; do
            GITHUB_ACTIONS='' node "$AGENTPRDIFF_BIN" report "${words[@]}" --output "$reports/$file" &> /dev/null || true
          done
        fi
        # An earlier push's verdict must not stand as this one's.
        [ -f "$reports/report.md" ] ||
          printf '## ⚠️ agentprdiff: no verdict\n\nIt exited with %s before it wrote a report. See the job log.\n' \
            "$code" > "$reports/report.md"
        printf 'exit-code=%s\nreports=%s\n' "$code" "$reports" >> "$GITHUB_OUTPUT"

    - id: trials
      if: inputs.skills-check == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        AGENTPRDIFF_BIN: ${{ steps.locate.outputs.bin }}
        INPUT_WORDS: ${{ inputs.skills-args }}
        INPUT_BASE: ${{ steps.base.outputs.ref }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/agentprdiff.XXXXXX")
        printf '%s' "$INPUT_WORDS" | xargs printf '%s\0' > "$reports/words"
        words=()
        while IFS= read -r -d '' word; do [ -z "$word" ] || words+=("$word"); done < "$reports/words"
        [[ ! " ${words[*]} " =~ \ --base[=\ ] ]] || INPUT_BASE=""
        code=0
        node "$AGENTPRDIFF_BIN" skills check "${words[@]}" ${INPUT_BASE:+"--base=$INPUT_BASE"} --yes \
          --markdown-out "$reports/skills.md" || code=$?
        [ -f "$reports/skills.md" ] ||
          printf '## ⚠️ agentprdiff: no verdict on skills\n\nIt exited with %s before it wrote a report. See the job log.\n' \
            "$code" > "$reports/skills.md"
        printf 'exit-code=%s\nreport=%s\n' "$code" "$reports/skills.md" >> "$GITHUB_OUTPUT"

    - id: comment
      if: inputs.comment == 'true'
      shell: bash
      env:
        AGENTPRDIFF_BIN: ${{ steps.locate.outputs.bin }}
        REPORTS: ${{ steps.check.outputs.reports }}
        SKILLS_REPORT: ${{ steps.trials.outputs.report }}
        SKILLS_CODE: ${{ steps.trials.outputs.exit-code }}
        INPUT_KEY: ${{ inputs.comment-key }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: |
        [ -n "$REPORTS$SKILLS_REPORT" ] || exit 0
        cd "$(mktemp -d "$RUNNER_TEMP/agentprdiff.XXXXXX")" # Away from the project, whose code must not run with the token.
        touch check.md skills.md
        [ -z "$REPORTS" ] || cp "$REPORTS/report.md" check.md
        [ -z "$SKILLS_REPORT" ] || cp "$SKILLS_REPORT" skills.md
        # Both reports share one comment. If it has no room, the skills keep their headline, and the job summary has the rest.
        [ -z "$SKILLS_REPORT" ] || [ "$(cat check.md skills.md | wc -c)" -le 65200 ] || head -n 2 "$SKILLS_REPORT" > skills.md
        # A failure stands first, so that a green headline never covers one.
        [ "${SKILLS_CODE:-0}" = 0 ] && order=(check.md skills.md) || order=(skills.md check.md)
        { cat "${order[0]}"; echo; cat "${order[1]}"; } > report.md
        node "$AGENTPRDIFF_BIN" comment report.md ${INPUT_KEY:+"--key=$INPUT_KEY"} ||
          echo "::warning title=agentprdiff::The comment was not posted. The job log says why."

    - id: skills
      if: inputs.skills-scan == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        AGENTPRDIFF_BIN: ${{ steps.locate.outputs.bin }}
        INPUT_PATHS: ${{ inputs.skills-paths }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FAIL_ON: ${{ inputs.skills-fail-on }}
        INPUT_SARIF: ${{ inputs.skills-sarif }}
      run: |
        list=$(mktemp "$RUNNER_TEMP/agentprdiff.XXXXXX")
        printf '%s' "$INPUT_PATHS" | xargs printf '%s\0' > "$list"
        words=()
        while IFS= read -r -d '' word; do [ -z "$word" ] || words+=("$word"); done < "$list"
        code=0
        node "$AGENTPRDIFF_BIN" skills scan "${words[@]}" ${INPUT_BASE:+"--base=$INPUT_BASE"} \
          ${INPUT_FAIL_ON:+"--fail-on=$INPUT_FAIL_ON"} ${INPUT_SARIF:+"--sarif=$INPUT_SARIF"} || code=$?
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"

    - id: verdict
      shell: bash
      env:
        CHECK: ${{ steps.check.outputs.exit-code }}
        TRIALS: ${{ steps.trials.outputs.exit-code }}
        SKILLS: ${{ steps.skills.outputs.exit-code }}
      run: |
        if [ -z "$CHECK$TRIALS$SKILLS" ]; then
          echo "::error title=agentprdiff::Nothing ran. Set the input check, skills-check or skills-scan to true."
          exit 2
        fi
        [ "${CHECK:-0}" = 0 ] || exit "$CHECK"
        [ "${TRIALS:-0}" = 0 ] || exit "$TRIALS"
        exit "${SKILLS:-0}"
