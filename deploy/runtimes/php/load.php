<?php

// Answers the supervisor's load request: checks the code, and says what call.php is to run.

declare(strict_types=1);

namespace Fission;

require __DIR__ . '/common.php';
require __DIR__ . '/entrypoint.php';
require __DIR__ . '/globals.php';
require __DIR__ . '/script.php';
require __DIR__ . '/trace.php';

// The state is in a class, because the function's file shares the global variables.
final class Load
{
    /** @var array{root: string, lone: bool, files: list<string>, fileNamed: bool, function: string, sources: list<string>} */
    public static array $order;
    public static Trace $trace;
    public static string $file = '';
    public static ?string $function = null;
    /** @var list<string> */
    public static array $globals;
    /** @var ?array{int, string} */
    public static ?array $answer = null;

    /** Why the code ended the request, if it threw nothing. */
    public static function failure(string $otherwise): string
    {
        return fatalError() ? self::$trace->ofFatalError(fatalError()) : self::$trace->shorten(self::$file . " $otherwise");
    }

    public static function checkParameters(\ReflectionFunction $handler): void
    {
        if ($handler->getNumberOfRequiredParameters() > 1) {
            $place = "{$handler->getFileName()}:{$handler->getStartLine()}";
            throw new LoadError("$place: $handler->name takes several parameters; a handler takes (\$context) or none");
        }
    }
}

Load::$order = json_decode(file_get_contents('php://input'), true);
Load::$trace = new Trace(Load::$order['root'], Load::$order['lone'] ? Load::$order['files'][0] : null);

// Only a shutdown function gets to speak after exit or a compile error.
register_shutdown_function(static function (): void {
    answerInstead(...Load::$answer ?? [500, Load::failure('exited while it was loading')]);
    // The function's own shutdown functions and destructors must not add to the answer.
    ob_start(static fn (): string => '');
});
ob_start();

try {
    [Load::$file, Load::$function] = chooseEntry(Load::$order['root'], Load::$order['files'], Load::$order['fileNamed'], Load::$order['function']);
    Load::$globals = neededGlobals(Load::$order['sources']);
    enterPackage(Load::$order['root'], Load::$file);
    if (Load::$function === null) {
        // Keeps OPcache's warning from taking the place of the compiler's error.
        set_error_handler(static fn (): bool => true);
        compileScript(Load::$file);
    } else {
        setGlobals(Load::$globals);
        require Load::$file;
        if (!function_exists(Load::$function) || !isFunctionsOwn(Load::$function)) {
            $defined = implode(', ', declaredFunctions(Load::$file)) ?: 'none';
            throw new LoadError(sprintf('%s has no function "%s"; it defines: %s', Load::$file, Load::$function, $defined));
        }
        Load::checkParameters(new \ReflectionFunction(Load::$function));
    }
    Load::$answer = [200, json_encode([
        'root' => Load::$order['root'], 'lone' => Load::$order['lone'], 'file' => Load::$file, 'function' => Load::$function, 'globals' => Load::$globals,
    ], JSON_THROW_ON_ERROR)];
} catch (LoadError $error) {
    Load::$answer = [500, Load::$trace->shorten($error->getMessage())];
} catch (\Throwable $error) {
    Load::$answer = [500, Load::$trace->ofThrowable($error)];
}
