<?php

// Parses PHP files for fission-lint, which describes the protocol. Nothing in them is run.

declare(strict_types=1);

require __DIR__ . '/entrypoint.php';

// The tokens of a larger file might not fit in memory.
const MAX_SEARCHED_BYTES = 128 << 10;

/**
 * Only `php -l` compiles without running, and so finds errors such as a function declared twice.
 *
 * @param list<string> $files
 * @return list<string> What it said of each file that it got through.
 */
function compile(array $files): array
{
    $settings = [
        'display_errors=1', 'log_errors=0', 'html_errors=0', 'error_reporting=' . (E_ERROR | E_PARSE | E_COMPILE_ERROR),
        'memory_limit=' . ini_get('memory_limit'), 'short_open_tag=' . ini_get('short_open_tag'),
    ];
    $command = [PHP_BINARY, '-n', ...array_map(fn (string $setting): string => "-d$setting", $settings), '-l', ...$files];
    $process = proc_open($command, [1 => ['pipe', 'w']], $pipes) ?: throw new RuntimeException('cannot start ' . PHP_BINARY);
    $output = stream_get_contents($pipes[1]);
    proc_close($process);
    return array_slice(preg_split('/^(No syntax errors detected in|Errors parsing) \d+\.php$/m', $output), 0, -1);
}

/** @return array{error: string, line?: int} */
function describe(string $complaint, string $file): array
{
    $exhausted = '/^\w+ error: (memory exhausted|Maximum call stack|Allowed memory)/';
    if (preg_match($exhausted, $complaint) || !preg_match('/^(.*) in \S+ on line (\d+)/s', $complaint, $match)) {
        return ['error' => 'the file is nested too deeply or too large to compile'];
    }
    return ['error' => preg_replace('/\S*' . preg_quote($file) . ':/', 'line ', $match[1]), 'line' => (int) $match[2]];
}

/** @return array{functions: list<string>, dynamic: bool, includes: bool} */
function findFunctions(string $source): array
{
    if (strlen($source) > MAX_SEARCHED_BYTES) {
        return ['functions' => [], 'dynamic' => true, 'includes' => false];
    }
    $tokens = array_values(array_filter(
        PhpToken::tokenize($source, TOKEN_PARSE),
        fn (PhpToken $token): bool => !$token->isIgnorable() && !$token->is([T_INLINE_HTML, T_ENCAPSED_AND_WHITESPACE]) && $token->text !== '&',
    ));
    $functions = [];
    $dynamic = $includes = false;
    $namespace = '';
    $parentheses = 0;
    $classHeads = []; // The depth in parentheses of each class whose body is yet to open.
    $blocks = []; // Whether each open brace is a class's body.
    foreach ($tokens as $index => $token) {
        $next = $tokens[$index + 1] ?? $token;
        if ($token->is(T_NAMESPACE)) {
            $namespace = $next->is('{') ? '' : "$next->text\\";
        } elseif ($token->is([T_CLASS, T_INTERFACE, T_TRAIT, T_ENUM])) {
            $classHeads[] = $parentheses;
        } elseif ($token->is(['(', ')'])) {
            $parentheses += $token->is('(') ? 1 : -1;
        } elseif ($token->is(['{', '${'])) {
            $blocks[] = end($classHeads) === $parentheses && array_pop($classHeads) !== null;
        } elseif ($token->is('}')) {
            array_pop($blocks);
        } elseif ($token->is(T_FUNCTION) && $next->is(T_STRING) && !end($blocks) && $tokens[$index + 2]->is('(')) {
            $functions[] = $namespace . $next->text;
        } elseif ($token->is([T_INCLUDE, T_INCLUDE_ONCE, T_REQUIRE, T_REQUIRE_ONCE])) {
            $includes = true;
        } elseif ($token->is(T_EVAL)) {
            $dynamic = true;
        }
    }
    return ['functions' => $functions, 'dynamic' => $dynamic, 'includes' => $includes];
}

// The server starts this script in an empty folder, and removes it afterwards.
$files = [];
while (($line = fgets(STDIN)) !== false) {
    $files[] = $file = count($files) . '.php';
    if (file_put_contents($file, base64_decode(json_decode($line, flags: JSON_THROW_ON_ERROR)->source)) === false) {
        exit(1);
    }
}
$complaints = compile($files);
echo "ready\n";
foreach ($files as $index => $file) {
    // The server answers for a file that crashed the compiler, and starts again after it.
    $complaint = trim($complaints[$index] ?? exit(1));
    $report = $complaint === '' ? findFunctions(file_get_contents($file)) : describe($complaint, $file);
    if ($report['functions'] ?? false) {
        $report['statements'] = Fission\hasStatements($file);
    }
    echo json_encode($report, JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR), "\n";
}
