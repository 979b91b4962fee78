<?php

// Words an error in the terms of the function's author.

declare(strict_types=1);

namespace Fission;

final readonly class Trace
{
    private const int MAX_FRAMES = 50;

    /** @param ?string $loneFile The function's file, if the package is no more than that. */
    public function __construct(private string $root, private ?string $loneFile)
    {
    }

    /** The function's file and line, the cause, the frames that are not the runtime's, and likewise the errors behind it. */
    public function ofThrowable(\Throwable $error): string
    {
        $frames = [];
        $position = ['file' => $error->getFile(), 'line' => $error->getLine()];
        // PHP pairs a function with the line that called it. We pair it with the line that it was on.
        foreach ([...$error->getTrace(), []] as $call) {
            if (isset($position['file']) && !str_starts_with($position['file'], __DIR__ . '/')) {
                $name = ($call['class'] ?? '') . ($call['type'] ?? '') . ($call['function'] ?? 'require');
                $isTopLevel = preg_match('/^(require|include)(_once)?$/', $name);
                $frames[] = ['name' => $isTopLevel ? 'the top level' : $name] + $position;
            }
            $position = array_intersect_key($call, ['file' => 0, 'line' => 0]);
        }
        $own = array_find($frames, fn (array $frame): bool => $this->isOwn($frame['file'])) ?? $frames[0] ?? null;
        $text = ($own ? "$own[file]:$own[line]: " : '') . $error::class . ': ' . $error->getMessage();
        foreach ($error instanceof \CompileError ? array_slice($frames, 1) : array_slice($frames, 0, self::MAX_FRAMES) as $frame) {
            $text .= "\n\tat $frame[name] ($frame[file]:$frame[line])";
        }
        return $this->shorten($text) . ($error->getPrevious() ? "\ncaused by " . $this->ofThrowable($error->getPrevious()) : '');
    }

    /** @param array{file: string, line: int, message: string} $error */
    public function ofFatalError(array $error): string
    {
        return $this->shorten("$error[file]:$error[line]: $error[message]");
    }

    /** Makes the paths in a text relative to the package. */
    public function shorten(string $text): string
    {
        if ($this->loneFile === null) {
            return str_replace("$this->root/", '', $text);
        }
        $text = preg_replace('/' . preg_quote($this->loneFile, '/') . ':(\d+)/', "the function's file, line $1", $text);
        return str_replace([$this->loneFile, dirname($this->loneFile) . '/'], ["the function's file", ''], $text);
    }

    private function isOwn(string $file): bool
    {
        return $file === $this->loneFile || (str_starts_with($file, "$this->root/") && !str_starts_with($file, "$this->root/vendor/"));
    }
}
