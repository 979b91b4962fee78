<?php

declare(strict_types=1);

namespace Fission;

use PhpToken;

/** A failure that needs no file and line of its own. */
final class LoadError extends \Exception
{
}

/**
 * Decides what to run, without running anything: a script must not take effect before it is called.
 *
 * @param list<string> $files
 * @return array{string, ?string} The file, and the function to call unless the file is a script.
 */
function chooseEntry(string $root, array $files, bool $fileNamed, string $function): array
{
    if ($fileNamed) {
        return [$files[0], $function === '' ? null : $function];
    }
    $usual = array_values(array_intersect(["$root/index.php", "$root/main.php", "$root/handler.php"], $files));
    $wanted = $function === '' ? 'handler' : $function;
    foreach ([...$usual, ...$files] as $file) {
        foreach (declaredFunctions($file) as $declared) {
            if (strcasecmp($declared, $wanted) === 0 || str_ends_with($declared, "\\$wanted")) {
                return [$file, $declared];
            }
        }
    }
    if (in_array("$root/$function.php", $files, true)) {
        return chooseEntry($root, ["$root/$function.php"], false, '');
    }
    $file = $usual[0] ?? (count($files) === 1 ? $files[0] : null);
    if ($function === '') {
        $isScript = $file !== null && (declaredFunctions($file) === [] || hasStatements($file));
        return $isScript ? [$file, null] : obviousHandler($root, $file === null ? $files : [$file]);
    }
    if ($file === null) {
        throw new LoadError("no file has a function \"$function\", and none is index.php; set the entry point to file.php or file.php::function");
    }
    // The stock runtime runs a lone script whatever its entry point is.
    return [$file, count($files) === 1 && declaredFunctions($file) === [] ? null : $function];
}

/**
 * Finds the handler among files of which none has a function `handler`, or is the script to run. doc/runtimes.md has the rule.
 *
 * @param list<string> $files
 * @return array{string, string}
 */
function obviousHandler(string $root, array $files): array
{
    $functions = $candidates = [];
    foreach ($files as $file) {
        checkSyntax($file);
        $name = str_ends_with($file, '.php') && str_starts_with($file, "$root/") ? substr($file, strlen("$root/")) : 'index.php';
        $declared = declaredFunctions($file);
        foreach ($declared as $function) {
            $functions[] = [$file, $function];
            $candidates[] = "$name::$function";
        }
        if ($declared === []) {
            $candidates[] = $name;
        }
    }
    $mains = array_values(array_filter($functions, static fn (array $entry): bool => preg_match('/(^|\\\\)main$/i', $entry[1]) === 1));
    $contenders = $mains ?: (count($files) === 1 ? $functions : []);
    if (count($contenders) !== 1) {
        throw new LoadError('cannot tell which function is the handler; set the entry point to one of: ' . implode(', ', array_slice($candidates, 0, 20)));
    }
    return $contenders[0];
}

/** The handler may be in a file that does not parse, so that fails the load. */
function checkSyntax(string $file): void
{
    try {
        PhpToken::tokenize(file_get_contents($file), TOKEN_PARSE);
    } catch (\CompileError $error) {
        throw new LoadError("$file:{$error->getLine()}: {$error->getMessage()}");
    }
}

/** @return list<PhpToken> A file's code, without comments, spaces and the signs of references. */
function tokensOf(string $file): array
{
    return array_values(array_filter(
        PhpToken::tokenize(file_get_contents($file)),
        static fn (PhpToken $token): bool => !$token->isIgnorable() && !$token->is('&'),
    ));
}

/** Whether a file holds more than functions and what goes in front of them. */
function hasStatements(string $file): bool
{
    $depth = 0;
    $begins = true;
    foreach (tokensOf($file) as $token) {
        if ($begins && !$token->is([T_FUNCTION, T_USE, T_DECLARE, T_CLOSE_TAG])) {
            return true;
        }
        $depth += (int) $token->is([ord('{'), T_CURLY_OPEN, T_DOLLAR_OPEN_CURLY_BRACES]) - (int) $token->is(ord('}'));
        $begins = $depth === 0 && $token->is([ord(';'), ord('}'), T_CLOSE_TAG]);
    }
    return false;
}

/** @return list<string> The full names of a file's functions, without methods and closures. */
function declaredFunctions(string $file): array
{
    $tokens = tokensOf($file);
    $names = [];
    $namespace = '';
    $opensClass = false;
    // For each open brace, whether it is a class's.
    $braces = [];
    foreach ($tokens as $i => $token) {
        $name = ($tokens[$i + 1] ?? null)?->is([T_STRING, T_NAME_QUALIFIED]) ? $tokens[$i + 1]->text : null;
        if ($token->is(T_NAMESPACE)) {
            $namespace = $name === null ? '' : "$name\\";
        } elseif ($token->is([T_CLASS, T_INTERFACE, T_TRAIT, T_ENUM]) && !($tokens[$i - 1] ?? $token)->is(T_DOUBLE_COLON)) {
            $opensClass = true;
        } elseif ($token->is([ord('{'), T_CURLY_OPEN, T_DOLLAR_OPEN_CURLY_BRACES])) {
            $braces[] = $opensClass;
            $opensClass = false;
        } elseif ($token->is(ord('}'))) {
            array_pop($braces);
        } elseif ($token->is(T_FUNCTION) && $name !== null && ($tokens[$i + 2] ?? $token)->is('(') && !in_array(true, $braces, true)) {
            $names[] = $namespace . $name;
        }
    }
    return $names;
}

/** Whether a function that exists is neither PHP's nor the runtime's. */
function isFunctionsOwn(string $function): bool
{
    $file = new \ReflectionFunction($function)->getFileName();
    return $file !== false && dirname($file) !== __DIR__;
}
