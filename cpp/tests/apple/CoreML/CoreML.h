// The parts of Foundation and Core ML that backend/coreml/runner.mm uses, declared from Apple's
// documentation, so that clang can check that file on any system. Nothing implements them.

#define API_AVAILABLE(platform) __attribute__((availability(macos, introduced = 15.0)))
#define NS_NOESCAPE __attribute__((noescape))
#define nil nullptr
#define YES __objc_yes

using BOOL = bool;
using NSInteger = long;
using NSUInteger = unsigned long;

struct NSFastEnumerationState;

#pragma clang assume_nonnull begin

__attribute__((objc_root_class))
@interface NSObject
+ (instancetype)alloc;
- (instancetype)init;
@end

@interface NSString : NSObject
+ (nullable instancetype)stringWithUTF8String:(const char*)text;
@property(nullable, readonly) const char* UTF8String;
@end

@interface NSNumber : NSObject
+ (NSNumber*)numberWithLong:(long)value;
+ (NSNumber*)numberWithLongLong:(long long)value;
@end

@interface NSArray<__covariant Object> : NSObject
+ (instancetype)array;
- (NSUInteger)countByEnumeratingWithState:(NSFastEnumerationState*)state
                                  objects:(id __unsafe_unretained _Nullable[_Nonnull])buffer
                                    count:(NSUInteger)length;
@end

@interface NSMutableArray<Object> : NSArray <Object>
- (void)insertObject:(Object)object atIndex:(NSUInteger)index;
@end

@interface NSSet<__covariant Object> : NSObject
@property(readonly, copy) NSArray<Object>* allObjects;
@end

@interface NSDictionary<__covariant Key, __covariant Object> : NSObject
+ (instancetype)dictionary;
@end

@interface NSMutableDictionary<Key, Object> : NSDictionary <Key, Object>
- (void)setObject:(nullable Object)object forKeyedSubscript:(Key)key;
@end

@interface NSError : NSObject
@property(readonly, copy) NSString* localizedDescription;
@end

@interface NSException : NSObject
@property(nullable, readonly, copy) NSString* reason;
@end

@interface NSURL : NSObject
+ (NSURL*)fileURLWithFileSystemRepresentation:(const char*)path
                                  isDirectory:(BOOL)isDirectory
                                relativeToURL:(nullable NSURL*)base;
@end

@interface NSUUID : NSObject
+ (instancetype)UUID;
@property(readonly, copy) NSString* UUIDString;
@end

@interface NSFileManager : NSObject
@property(class, readonly, strong) NSFileManager* defaultManager;
- (BOOL)moveItemAtURL:(NSURL*)source toURL:(NSURL*)destination error:(NSError**)error;
@end

enum MLMultiArrayDataType : NSInteger { MLMultiArrayDataTypeFloat32, MLMultiArrayDataTypeInt32 };
enum MLComputeUnits : NSInteger {
  MLComputeUnitsCPUOnly,
  MLComputeUnitsCPUAndGPU,
  MLComputeUnitsAll,
  MLComputeUnitsCPUAndNeuralEngine API_AVAILABLE(macos(15.0))
};

@interface MLMultiArray : NSObject
- (nullable instancetype)initWithDataPointer:(void*)data
                                       shape:(NSArray<NSNumber*>*)shape
                                    dataType:(MLMultiArrayDataType)type
                                     strides:(NSArray<NSNumber*>*)strides
                                 deallocator:(void (^_Nullable)(void* bytes))deallocator
                                       error:(NSError**)error;
- (void)transferToMultiArray:(MLMultiArray*)destination API_AVAILABLE(macos(15.0));
@end

@interface MLFeatureValue : NSObject
+ (instancetype)featureValueWithMultiArray:(MLMultiArray*)value;
@property(nullable, readonly) MLMultiArray* multiArrayValue;
@end

@protocol MLFeatureProvider
@property(readonly) NSSet<NSString*>* featureNames;
- (nullable MLFeatureValue*)featureValueForName:(NSString*)name;
@end

@interface MLDictionaryFeatureProvider : NSObject <MLFeatureProvider>
- (nullable instancetype)initWithDictionary:(NSDictionary<NSString*, id>*)dictionary
                                      error:(NSError**)error;
@end

API_AVAILABLE(macos(15.0))
@interface MLState : NSObject
- (void)getMultiArrayForStateNamed:(NSString*)name
                           handler:(void(NS_NOESCAPE ^)(MLMultiArray* buffer))handler;
@end

@interface MLModelConfiguration : NSObject
@property MLComputeUnits computeUnits;
@property(nullable, copy) NSString* functionName API_AVAILABLE(macos(15.0));
@end

@interface MLModel : NSObject
+ (nullable NSURL*)compileModelAtURL:(NSURL*)url error:(NSError**)error;
+ (nullable instancetype)modelWithContentsOfURL:(NSURL*)url
                                  configuration:(MLModelConfiguration*)configuration
                                          error:(NSError**)error;
- (MLState*)newState API_AVAILABLE(macos(15.0));
- (nullable id<MLFeatureProvider>)predictionFromFeatures:(id<MLFeatureProvider>)input
                                                   error:(NSError**)error;
- (nullable id<MLFeatureProvider>)predictionFromFeatures:(id<MLFeatureProvider>)input
                                              usingState:(MLState*)state
                                                   error:(NSError**)error
    API_AVAILABLE(macos(15.0));
@end

#pragma clang assume_nonnull end
