<?php

// Parses PHP files for fission-lint, which describes the protocol. Nothing in them is run.

declare(strict_types=1);

/**
 * Only `php -l` compiles without running, and so finds errors such as a function declared twice.
 *
 * @return array{error: string, line?: int}|null
 */
function compileError(string $source): ?array
{
    $settings = [
        'display_errors=1', 'log_errors=0', 'html_errors=0', 'error_reporting=' . (E_ERROR | E_PARSE | E_COMPILE_ERROR),
        'memory_limit=' . ini_get('memory_limit'), 'short_open_tag=' . ini_get('short_open_tag'),
    ];
    $command = [PHP_BINARY, '-n', ...array_map(fn (string $setting): string => "-d$setting", $settings), '-l'];
    $process = proc_open($command, [['pipe', 'r'], ['pipe', 'w'], ['redirect', 1]], $pipes)
        ?: throw new RuntimeException('cannot start ' . PHP_BINARY);
    fwrite($pipes[0], $source);
    fclose($pipes[0]);
    $output = stream_get_contents($pipes[1]);
    if (proc_close($process) === 0) {
        return null;
    }
    $exhausted = '/\A\s*\w+ error: (memory exhausted|Maximum call stack|Allowed memory)/';
    if (preg_match($exhausted, $output) || !preg_match('/(\w+ error: .*) in Standard input code on line (\d+)/s', $output, $match)) {
        return ['error' => 'the file is nested too deeply or too large to compile'];
    }
    return ['error' => str_replace('Standard input code:', 'line ', $match[1]), 'line' => (int) $match[2]];
}

/** @return array{functions: list<string>, dynamic: bool, includes: bool} */
function findFunctions(string $source): array
{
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

echo "ready\n";
while (($line = fgets(STDIN)) !== false) {
    $source = base64_decode(json_decode($line, flags: JSON_THROW_ON_ERROR)->source);
    echo json_encode(compileError($source) ?? findFunctions($source), JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR), "\n";
}
